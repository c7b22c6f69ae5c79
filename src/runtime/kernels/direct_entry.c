// Gives a kernel a second entry, which the host can call, and finds that entry's address.
//
// Both entries call one copy of the kernel's body: see SB_OUTLINE_BODY in cl/lib/memory.h. A launch
// with negative spacing bits computes nothing, and writes a `reply` into its first buffer.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr
#include "runtime/call.h"
#include "runtime/kernels/program.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ADDED_TEXT = 4096 };

typedef struct reply {
    void *function;
    struct reply *self; // as the kernel sees it
} reply;

// OpenCL C has no pointers to functions, so the entry is declared again as data. PoCL drops any
// function that the entry point does not call, so the direct entry writes the reply itself.
#define DIRECT_ENTRY_START                                                                         \
    "extern constant char direct_code __asm__(\"direct_entry\");\n"                                \
    "__attribute__((noinline)) void\n"                                                             \
    "direct_entry(const global %s *args, global ulong *buffers, const global void *scalars) {\n"   \
    "    if (!args) {\n"                                                                           \
    "        buffers[0] = (ulong)&direct_code;\n"                                                  \
    "        buffers[1] = (ulong)buffers;\n"                                                       \
    "        return;\n"                                                                            \
    "    }\n"                                                                                      \
    "    kernel_body(*args"
#define BUFFER_ARGUMENT ", (global void *)buffers[%d]"
#define SCALARS_ARGUMENT ", *(const global MAP_SCALARS *)scalars"
#define REPLY_IF_ASKED                                                                             \
    "    if (args.plan.spacing_bits < 0) {\n"                                                      \
    "        direct_entry(0, %s, 0);\n"                                                            \
    "        return;\n"                                                                            \
    "    }\n"

bool sb_builds_direct_entries(const sb_context *context) {
    return SB_CAN_SET_FLOAT_MODE && context->declares_built_ins && sb_outlines_body(context);
}

// The build has written "ENTRY_POINT name(name_args args, global void *x_buffer, ...) {" on a line.
char *sb_source_with_direct_entry(const sb_kernel *kernel) {
    const char *text = (const char *)kernel->program->text;
    char opening[128], args_type[64] = "", first_buffer[64] = "";
    snprintf(opening, sizeof opening, "ENTRY_POINT %s(", kernel->entry_point);
    const char *entry_point = strstr(text, opening), *body = strchr(entry_point, '\n') + 1;
    sscanf(entry_point + strlen(opening), "%63s args, global void *%63[^,)]", args_type,
           first_buffer);

    char *source = malloc(kernel->program->length + MAX_ADDED_TEXT), *end = source;
    if (!source)
        return NULL;
    end += sprintf(end, "%.*s" DIRECT_ENTRY_START, (int)(entry_point - text), text, args_type);
    for (int i = 0; i < sb_buffer_count(kernel); i++)
        end += sprintf(end, BUFFER_ARGUMENT, i);
    end += sprintf(end, "%s);\n}\n", kernel->scalars_size > 0 ? SCALARS_ARGUMENT : "");
    sprintf(end, "%.*s" REPLY_IF_ASKED "%s", (int)(body - entry_point), entry_point, first_buffer,
            body);
    return source;
}

static void ask(sb_call *call, sb_built_variant *variant, reply *answer) {
    static const char no_scalars[SB_MAX_ARGS_SIZE];
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(call->context->handle, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                   sizeof *answer, answer, &code);
    sb_call_opencl(call, "clCreateBuffer", code);
    if (!buffer)
        return;
    sb_arguments arguments = {.args.plan.spacing_bits = -1, .scalars = no_scalars};
    for (int i = 0; i < sb_buffer_count(variant->requested.kernel); i++)
        arguments.buffers[i] = buffer;
    sb_enqueue_kernel(call, &(sb_kernel_launch){.variant = variant, .groups = 1}, &arguments);
    sb_wait_for_queue(call);
    clReleaseMemObject(buffer);
}

// The reply is not read back, and is aligned no better than a tensor may be. So it arrives only
// from a device that runs in this process, and works on any host memory in place.
void sb_direct_entry_find(sb_call *call, sb_built_variant *variant) {
    _Alignas(sizeof(reply)) struct {
        void *padding;
        reply answer;
    } memory = {0};
    ask(call, variant, &memory.answer);
    if (!sb_call_ok(call))
        return;
    sb_direct_entry *entry = &variant->direct;
    Dl_info info;
    if (memory.answer.self == &memory.answer && dladdr(memory.answer.function, &info))
        entry->library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (entry->library)
        *(void **)&entry->function = memory.answer.function;
    else
        entry->is_missing = true;
}

void sb_direct_entry_release(sb_direct_entry *entry) {
    if (entry->library)
        dlclose(entry->library);
}
