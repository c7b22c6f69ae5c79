// Compares the device's results with the reference in double, and its gradients with differences.
#include "support.h"

#include <math.h>

extern const sb_family *const sb_families_double[];

TestSuite(accuracy, .init = open_context, .fini = close_context);

static void widen(sb_problem *problem) {
    for (sb_array *a = problem->operands; a < problem->operands + problem->operand_count; a++) {
        if (a->form.dtype != SB_FLOAT32)
            continue;
        double *wide = allocate((size_t)a->count + 1, sizeof *wide);
        for (int64_t i = 0; i < a->count; i++)
            wide[i] = ((float *)a->data)[i];
        free(a->data);
        a->data = wide;
    }
}

// Calls `check` with the device's results and the reference's, both in double, for each case of
// ordinary values. Returns the sum of what it returns.
static int for_each_case(int (*check)(const sb_problem *got, sb_problem *exact)) {
    int checked_count = 0;
    for (const sb_family *const *family = tested_families(); *family; family++) {
        const sb_case *cases = (*family)->cases;
        const sb_case *double_cases = family_named(sb_families_double, (*family)->name)->cases;
        for (size_t i = 0; i < (*family)->count; i++) {
            if ((cases[i].flags & ~SB_LARGE) || cases[i].half_type)
                continue;
            sb_problem got, exact;
            cr_assert(sb_problem_create(&got, &cases[i]) &&
                      sb_problem_create(&exact, &double_cases[i]));
            sb_outcome outcome = sb_run_on_device(context, &got, SB_LAYOUT_DENSE);
            cr_assert_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
            widen(&got);
            widen(&exact);
            checked_count += check(&got, &exact);
            sb_problem_destroy(&got);
            sb_problem_destroy(&exact);
        }
    }
    return checked_count;
}

static double largest_magnitude(const sb_array *a) {
    double largest = 0;
    for (int64_t i = 0; i < a->count; i++)
        largest = fmax(largest, fabs(((double *)a->data)[i]));
    return largest;
}

// The error is relative to an output's largest element. Long chains of rounding get more room: a
// recurrence, and scatter-add, whose order is one long sum.
static int check_error(const sb_problem *got, sb_problem *exact) {
    exact->spec->op->reference(exact);
    const char *op = got->spec->op->name;
    double tolerance =
        strstr(op, "lstm") || strstr(op, "gru") || strstr(op, "scatter") ? 5e-5 : 4e-6;
    // Cancellation leaves one rounding of the terms, which are about 1 except in reductions.
    double terms = strcmp(op, "sum") == 0
                       ? largest_magnitude(&got->operands[1]) * sqrt((double)got->spec->size[1])
                       : 1;
    for (int k = 0; k < got->operand_count; k++) {
        const sb_array *a = &got->operands[k], *b = &exact->operands[k];
        if (a->form.dtype != SB_FLOAT32 && a->count > 0)
            cr_expect_arr_eq(a->data, b->data, sb_array_bytes(a), "%s: %s", got->name, a->name);
        if (a->form.dtype != SB_FLOAT32)
            continue;
        double error = 0;
        for (int64_t i = 0; i < a->count; i++) {
            double x = ((double *)a->data)[i], y = ((double *)b->data)[i];
            error = isnan(x) != isnan(y) ? HUGE_VAL : fmax(error, fabs(x - y));
        }
        cr_expect_leq(error, tolerance * largest_magnitude(b) + 1e-7 * terms,
                      "%s: %s is off by %g of %g", got->name, a->name, error, largest_magnitude(b));
    }
    return 1;
}

// Returns the sum of each output times its upstream gradient.
static double weighted_outputs(sb_problem *p) {
    p->spec->op->reference(p);
    double total = 0;
    for (const sb_array *a = p->operands; a < p->operands + p->operand_count; a++)
        for (int64_t i = 0; a->gradient_of && a->role == SB_INPUT && i < a->count; i++)
            total += ((double *)a->data)[i] * ((double *)a->gradient_of->data)[i];
    return total;
}

static int check_gradients(const sb_problem *got, sb_problem *exact) {
    const double step = 1e-6;
    int checked_count = 0;
    for (int k = 0; k < got->operand_count && !(got->spec->flags & SB_LARGE); k++) {
        const sb_array *gradient = &got->operands[k];
        if (!gradient->gradient_of || gradient->role != SB_OUTPUT)
            continue;
        double *input = exact->operands[k].gradient_of->data;
        for (int64_t i = 0; i < gradient->count; i += 1 + gradient->count / 40, checked_count++) {
            double original = input[i];
            input[i] = original + step;
            double above = weighted_outputs(exact);
            input[i] = original - step;
            double slope = (above - weighted_outputs(exact)) / (2 * step);
            input[i] = original;
            cr_expect_leq(fabs(slope - ((double *)gradient->data)[i]),
                          2e-5 * largest_magnitude(gradient) + 2e-7,
                          "%s: %s[%ld] is %g, and the slope %g", got->name, gradient->name, (long)i,
                          ((double *)gradient->data)[i], slope);
        }
    }
    return checked_count;
}

// The totals over all families show that the checks are not vacuous.
Test(accuracy, results_are_close_to_double) {
    cr_expect(for_each_case(check_error) > 200 || tested_families() != sb_families);
}

Test(accuracy, gradients_match_finite_differences) {
    cr_expect(for_each_case(check_gradients) > 1000 || tested_families() != sb_families);
}
