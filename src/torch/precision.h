// Brings an op's floats to one type. A 16-bit op is the float32 one, rounded once.
#ifndef SB_TORCH_PRECISION_H
#define SB_TORCH_PRECISION_H

#include "torch/call.h"

// Returns the arguments that the handler gets, by the request's precision. Lists stay as they are.
const sb_aten_value *sb_aten_in_one_precision(sb_aten_call *call);

#endif
