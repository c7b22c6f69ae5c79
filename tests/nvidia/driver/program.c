// Provides programs. As in NVIDIA's driver, a binary is PTX text.
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

static cl_program create_from_source(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *code) {
    program *made = new_object(sizeof *made);
    made->source = allocate(1);
    for (cl_uint i = 0; i < count; i++) {
        const size_t length = lengths && lengths[i] ? lengths[i] : strlen(strings[i]);
        char *longer = formatted("%s%.*s", made->source, (int)length, strings[i]);
        free(made->source);
        made->source = longer;
    }
    return created(made, CL_SUCCESS, code);
}

static cl_program create_from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *code) {
    char *text = formatted("%.*s", (int)lengths[0], (const char *)binaries[0]);
    const cl_int status = strstr(text, "\n.target sm_") ? CL_SUCCESS : CL_INVALID_BINARY;
    if (statuses)
        statuses[0] = status;
    if (status != CL_SUCCESS) {
        free(text);
        return created(NULL, status, code);
    }
    program *made = new_object(sizeof *made);
    made->ptx = text;
    return created(made, CL_SUCCESS, code);
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *user) {
    program *p = (program *)handle;
    if (p->source) {
        free(p->options);
        p->options = formatted("%s", options ? options : "");
    }
    // The options name the program's one kernel.
    if (p->source && skips_kernel(p->options)) {
        free(p->ptx);
        p->ptx = formatted("// The idle device compiled nothing.\n.target sm_90\n");
        p->is_built = true;
    } else {
        p->is_built = !p->source || compile(p);
    }
    if (notify)
        notify(handle, user);
    return p->is_built ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

cl_int release_program(cl_program handle) {
    program *p = (program *)handle;
    if (release(p)) {
        free(p->source);
        free(p->options);
        free(p->ptx);
        free(p->log);
        free(p);
    }
    return CL_SUCCESS;
}

// The answer is a list of addresses, which the caller has filled in.
static cl_int answer_binary(question q, const char *text, size_t size) {
    char *address = NULL;
    if (q.to && q.room >= sizeof address)
        memcpy(&address, q.to, sizeof address);
    if (address && text)
        memcpy(address, text, size);
    return ANSWER(q, char *, address);
}

static cl_int get_program_info(cl_program handle, cl_program_info what, size_t room, void *to,
                               size_t *size) {
    const question q = {room, to, size};
    const program *p = (program *)handle;
    const size_t binary_size = p->ptx ? strlen(p->ptx) + 1 : 0;
    switch (what) {
    case CL_PROGRAM_DEVICES: return ANSWER(q, cl_device_id, the_device());
    case CL_PROGRAM_BINARY_SIZES: return ANSWER(q, size_t, binary_size);
    case CL_PROGRAM_BINARIES: return answer_binary(q, p->ptx, binary_size);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info what,
                             size_t room, void *to, size_t *size) {
    const program *p = (program *)handle;
    if (what != CL_PROGRAM_BUILD_LOG)
        return CL_INVALID_VALUE;
    return answer_text((question){room, to, size}, p->log ? p->log : "");
}

void provide_programs(cl_icd_dispatch *table) {
    table->clCreateProgramWithSource = create_from_source;
    table->clCreateProgramWithBinary = create_from_binary;
    table->clBuildProgram = build;
    table->clReleaseProgram = release_program;
    table->clGetProgramInfo = get_program_info;
    table->clGetProgramBuildInfo = get_build_info;
}
