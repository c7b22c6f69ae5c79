// Handles the grouped matrix multiplication of mixtures of experts.
#include "torch/tensors.h"

static bool check_operands(sb_aten_call *call, sb_tensor a, sb_tensor b, sb_tensor ends) {
    sb_aten_require(call, sb_aten_is_float(a.dtype) && a.dtype == b.dtype, SB_CAUSE_VALUE,
                    "_grouped_mm needs two operands of one float type");
    sb_aten_require(call, a.rank >= 2 && a.rank <= 3 && b.rank >= 2 && b.rank <= 3, SB_CAUSE_SHAPE,
                    "_grouped_mm needs operands of 2 or 3 axes, and these have %d and %d", a.rank,
                    b.rank);
    if (a.rank == 3 && b.rank == 3)
        return sb_aten_require(call, !ends.dtype && a.shape[0] == b.shape[0], SB_CAUSE_SHAPE,
                               "two batches of matrices must be equally long, and take no offs");
    return sb_aten_require(call, ends.dtype == SB_INT32 && ends.rank == 1, SB_CAUSE_VALUE,
                           "offs must be an int32 vector that holds the end of each group");
}

// The result is dense, whereas PyTorch pads its rows to 16 bytes. Operands may have any strides.
SB_ATEN_HANDLER(_grouped_mm, self, mat2, offs, bias, out_dtype) {
    const sb_tensor a = args->self.tensor, b = args->mat2.tensor, ends = args->offs.tensor;
    sb_aten_require(call, !sb_aten_is_given(&args->bias), SB_CAUSE_VALUE,
                    "_grouped_mm takes no bias");
    sb_aten_require(call, !sb_aten_is_given(&args->out_dtype) || args->out_dtype.dtype == a.dtype,
                    SB_CAUSE_VALUE, "out_dtype must be the type of the operands");
    if (!check_operands(call, a, b, ends))
        return;
    // The groups are an axis of the result unless they divide its rows or its columns.
    const int rank = a.rank == b.rank ? 3 : 2;
    const int64_t shape[] = {ends.dtype ? ends.shape[0] : a.shape[0], a.shape[a.rank - 2],
                             b.shape[b.rank - 1]};
    const sb_tensor y = sb_aten_new(call, a.dtype, rank, shape + 3 - rank);
    if (ends.dtype)
        SB_ATEN_RUN(call, sb_grouped_matmul, y, a, b, ends);
    else
        SB_ATEN_RUN(call, sb_matmul, y, a, b);
    sb_aten_return(call, y);
}
