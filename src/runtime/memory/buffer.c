// Asks the driver for memory, without letting it run into the process's limits.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for madvise and MAP_ANONYMOUS
#include "runtime/device/context.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum {
    HUGE_PAGE = 2 << 20,
    // A driver's compiler aborts the process when it lacks memory. PoCL's takes about half of this.
    DRIVER_RESERVE = 256 << 20,
};

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool sb_host_has_room(uint64_t bytes) {
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return true;
    size_t size = bytes + DRIVER_RESERVE;
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, size) == 0;
}

// A CPU device's buffer is host memory, where long passes are faster in huge pages. This is a hint.
static void ask_for_huge_pages(const sb_context *context, cl_mem buffer, size_t bytes) {
    char *memory = clEnqueueMapBuffer(context->queue, buffer, CL_FALSE, CL_MAP_READ, 0, bytes, 0,
                                      NULL, NULL, NULL);
    if (!memory)
        return;
    size_t skip = (HUGE_PAGE - (uintptr_t)memory % HUGE_PAGE) % HUGE_PAGE;
    madvise(memory + skip, (bytes - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    clEnqueueUnmapMemObject(context->queue, buffer, memory, 0, NULL, NULL);
}

cl_mem sb_buffer_create(const sb_context *context, uint64_t bytes, cl_int *code) {
    bool on_host = context->device.type == SB_DEVICE_CPU;
    if (on_host && !sb_host_has_room(bytes)) {
        *code = CL_OUT_OF_HOST_MEMORY;
        return NULL;
    }
    // Without this flag PoCL allocates at the first use, and aborts if it cannot.
    cl_mem_flags flags = CL_MEM_READ_WRITE | (on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_mem buffer = clCreateBuffer(context->handle, flags, bytes, NULL, code);
    if (*code != CL_SUCCESS)
        return NULL;
    if (on_host && bytes >= (uint64_t)2 * HUGE_PAGE)
        ask_for_huge_pages(context, buffer, bytes);
    return buffer;
}
