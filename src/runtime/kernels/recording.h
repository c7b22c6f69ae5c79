// What the runtime tells a recording. Each does nothing unless this thread records on the context.
#pragma once

#include "runtime/call.h"

// A buffer has left the pool.
void sb_record_taking(const sb_call *call, const sb_buffer *buffer);
void sb_record_value(const sb_call *call, int index, size_t size, const void *value);
void sb_record_buffer(const sb_call *call, int index, cl_mem buffer);
// With the arguments since the last launch.
void sb_record_launch(const sb_call *call, const sb_kernel_launch *launch);
void sb_record_possible_fault(const sb_call *call);
// Something has happened that a replay would leave out.
void sb_spoil_recording(const sb_call *call);
