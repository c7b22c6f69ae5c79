// Handles comparisons and logic.
#include "torch/handlers/elementwise/operands.h"

static sb_tensor tested(sb_aten_call *call, sb_aten_binary_op *test, const sb_aten_value *self,
                        const sb_aten_value *a, const sb_aten_value *b) {
    return sb_aten_binary(call, test, sb_aten_promoted(call, self, SB_BOOL, SB_ATEN_INPUTS(a, b)));
}

#define TEST_HANDLER(name, op)                                                                     \
    SB_ATEN_HANDLER(name, self, other) {                                                           \
        sb_aten_return(call, tested(call, op, &args->self, &args->self, &args->other));            \
    }

TEST_HANDLER(eq, sb_equal)
TEST_HANDLER(ne, sb_not_equal)
TEST_HANDLER(lt, sb_less)
TEST_HANDLER(le, sb_less_equal)
TEST_HANDLER(gt, sb_greater)
TEST_HANDLER(ge, sb_greater_equal)
TEST_HANDLER(logical_and, sb_logical_and)
TEST_HANDLER(logical_or, sb_logical_or)
TEST_HANDLER(logical_xor, sb_logical_xor)

SB_ATEN_HANDLER(logical_not, self) {
    const sb_aten_map map =
        sb_aten_promoted(call, &args->self, SB_BOOL, SB_ATEN_INPUTS(&args->self));
    sb_aten_return(call, sb_aten_unary(call, sb_logical_not, map));
}

SB_ATEN_HANDLER(isnan, self) {
    sb_aten_return(call, tested(call, sb_not_equal, NULL, &args->self, &args->self));
}

// Compares every element with every candidate. For many candidates PyTorch sorts, on the host.
SB_ATEN_HANDLER(isin, elements, test_elements, element, test_element, assume_unique, invert) {
    enum { MOST_CANDIDATES = 64 };
    const sb_tensor x = args->elements.tensor, given = args->test_elements.tensor;
    const int64_t count = sb_is_present(given) ? sb_element_count(given) : 0;
    if (!sb_is_present(x) || x.rank == SB_MAX_RANK || count == 0 || count > MOST_CANDIDATES) {
        sb_aten_leave_to_pytorch(call);
        return;
    }
    // The candidates get the first axis, so that the kernels run along the elements.
    sb_tensor candidates = sb_aten_reshape(call, given, 1, &count);
    for (int d = 0; d < x.rank; d++)
        candidates = sb_insert_axis(candidates, 1);
    const sb_tensor matches =
        tested(call, args->invert.integer ? sb_not_equal : sb_equal, NULL,
               SB_ATEN_OF_TENSOR(sb_insert_axis(x, 0)), SB_ATEN_OF_TENSOR(candidates));
    const sb_tensor y = sb_aten_new_shaped(call, SB_BOOL, x);
    SB_ATEN_RUN(call, args->invert.integer ? sb_all : sb_any, y, matches, 0);
    sb_aten_return(call, y);
}
