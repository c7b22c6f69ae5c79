// A trace holds digests of a run's inputs, settings and tensors, for `samebits diff` to compare
// with those of another run. docs/reference/formats.md describes the file.
#ifndef SAMEBITS_TRACE_H
#define SAMEBITS_TRACE_H

#include <samebits/nn.h>

typedef struct sb_trace sb_trace;

typedef enum sb_trace_level {
    SB_TRACE_STEPS, // the tensors that the program names
    SB_TRACE_OPS,   // also every op's outputs, through the context's observer
} sb_trace_level;

// Names and values are any text of up to this many bytes.
#define SB_TRACE_MAX_TEXT 4096

// Creates or replaces the file. The functions below do nothing on a NULL trace, so a program can
// call them whether it traces or not. Their messages go to the context.
SB_API sb_status sb_trace_open(sb_trace **trace, sb_context *context, const char *path,
                               sb_trace_level level);
// Continues a trace of the same level, for a run that resumes after `step`. Later records are
// dropped. `kept` gets the last step that the file then has.
SB_API sb_status sb_trace_continue(sb_trace **trace, sb_context *context, const char *path,
                                   sb_trace_level level, int64_t step, int64_t *kept);
// Hands all records to the operating system. Call it before writing a checkpoint.
SB_API sb_status sb_trace_flush(sb_trace *trace);
// Marks the file as complete, and frees the trace even if that fails.
SB_API sb_status sb_trace_close(sb_trace *trace);

SB_API sb_status sb_trace_setting(sb_trace *trace, const char *name, const char *value);
// Records data that the run is given. If two runs first differ in an input, the data is the cause.
SB_API sb_status sb_trace_input(sb_trace *trace, const char *name, sb_tensor x);
// Records an input that is not a tensor, by any digest that the program computes.
SB_API sb_status sb_trace_input_digest(sb_trace *trace, const char *name, const char *digest);

// Later records belong to this step. Those before the first call belong to step 0.
SB_API sb_status sb_trace_step(sb_trace *trace, int64_t step);
// Records a tensor that the run computed.
SB_API sb_status sb_trace_tensor(sb_trace *trace, const char *name, sb_tensor x);
// These record each parameter's gradient, as NAME.gradient, or its value, as NAME.
SB_API sb_status sb_trace_gradients(sb_trace *trace, const sb_parameters *parameters);
SB_API sb_status sb_trace_parameters(sb_trace *trace, const sb_parameters *parameters);

#endif
