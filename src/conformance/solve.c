// Runs any reference on 16-bit floats: it widens them exactly, and rounds once at the end.
#include "conformance/numbers.h"

void sb_problem_solve(sb_problem *problem) {
    const sb_dtype half_type = problem->spec->half_type;
    sb_problem wide = *problem;
    for (int k = 0; half_type && k < wide.operand_count; k++) {
        sb_array *x = &wide.operands[k];
        if (x->form.dtype != half_type)
            continue;
        x->form.dtype = SB_FLOAT32;
        x->data = working(x->count, sizeof(float));
        for (int64_t i = 0; i < x->count; i++)
            set_number(&wide, k, i, number_at(problem, k, i));
    }
    problem->spec->op->reference(&wide);
    for (int k = 0; k < wide.operand_count; k++) {
        sb_array *x = &wide.operands[k];
        if (x->data == problem->operands[k].data)
            continue;
        for (int64_t i = 0; x->role != SB_INPUT && i < x->count; i++)
            set_number(problem, k, i, number_at(&wide, k, i));
        free(x->data);
    }
}
