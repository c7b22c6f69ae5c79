// What the files of this folder share to put the library's ops on the tape.
//
// Each op creates its output, runs with sb_tape_context, and then records itself with its status.
// The context is NULL after a failure, so it must be fetched after the output has been created.
#pragma once

#include "status.h"

#include <samebits/nn.h>
#include <samebits/shapes.h>

// Records an op. The further arguments are members of sb_tape_entry.
#define SB_RECORD(tape, status, ...) sb_tape_record(tape, status, &(sb_tape_entry){__VA_ARGS__})
#define SB_SAVED(variable) .saved = &(variable), .saved_size = sizeof(variable)

// Returns a float32 tensor on the tape with the shape of x.
static inline sb_tensor sb_tape_like(sb_tape *tape, sb_tensor x) {
    return sb_tape_tensor(tape, SB_FLOAT32, x.rank, x.shape);
}

// Returns the axis counted from the first, or -1 if x lacks it.
static inline int sb_axis_of(sb_tensor x, int axis) {
    return axis < -x.rank || axis >= x.rank ? -1 : axis < 0 ? axis + x.rank : axis;
}

// Fails the tape.
static inline sb_node sb_tape_refuse(sb_tape *tape, sb_cause cause, const char *message) {
    return sb_tape_record(tape, sb_context_refuse(sb_tape_context(tape), cause, "%s", message),
                          NULL);
}

typedef sb_status (*sb_binary_op)(sb_context *, sb_tensor y, sb_tensor a, sb_tensor b);

// Sets d_inputs[input], if it is needed, to op(a, b) summed along the axes that were broadcast.
// `shape` is that of op(a, b).
sb_status sb_store_gradient(const sb_tape_step *step, int input, sb_tensor shape, sb_binary_op op,
                            sb_tensor a, sb_tensor b);

// Records y = op(x, axis) with that shape. `backward` finds the axis in step->saved.
sb_node sb_record_along_axis(sb_tape *tape,
                             sb_status (*op)(sb_context *, sb_tensor, sb_tensor, int),
                             sb_backward backward, sb_tensor shape, sb_node x, int axis);
static inline int sb_saved_axis(const sb_tape_step *step) {
    return *(const int *)step->saved;
}
