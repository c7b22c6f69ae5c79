// A recording holds the launches of some ops, to run again on other buffers without the ops' checks
// and planning. It serves a framework that issues the same small ops many times.
//
// This header needs none of OpenCL's, so that a framework's plug-in compiles without them.
#ifndef SAMEBITS_RECORDING_H
#define SAMEBITS_RECORDING_H

#include <samebits/base.h>

#ifndef SAMEBITS_RUNTIME_H
typedef struct _cl_mem *cl_mem; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
typedef struct sb_context sb_context;
#endif
typedef struct sb_recording sb_recording;

// These work as sb_tensor_create and sb_tensor_release do, for bytes of no type.
SB_API sb_status sb_memory_create(sb_context *context, cl_mem *buffer, uint64_t bytes);
SB_API void sb_memory_release(sb_context *context, cl_mem buffer);

// Starts to record what this thread runs on the context. Returns NULL if the thread is recording
// already, or without memory. It does not use the context, so another thread may be using it.
SB_API sb_recording *sb_recording_begin(const sb_context *context);

// Ends the thread's recording. `buffers` lists once each buffer that the ops were given. A buffer
// that was created meanwhile and is not listed counts as scratch memory.
//
// Returns false, and destroys the recording, if it cannot be replayed: an op failed, waited, copied
// to or from the host, or was observed; a buffer is not the pool's, or is missing here; or there
// were more than 64 launches or 256 buffers.
SB_API bool sb_recording_end(sb_recording *recording, const cl_mem *buffers, int count);

// Runs the ops again with the same shapes, offsets and scalars. Each buffer replaces the recorded
// one at its index; they must be the pool's, distinct, and at least as large. Under an observer or
// after a new tuning, it returns SB_ERROR_UNSUPPORTED before any work.
SB_API sb_status sb_replay(sb_context *context, const sb_recording *recording,
                           const cl_mem *buffers);

// Frees a recording that has ended. It accepts NULL, and may be called after the context is closed.
SB_API void sb_recording_destroy(sb_recording *recording);

#endif
