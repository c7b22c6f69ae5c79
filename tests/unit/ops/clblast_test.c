// An outside check on what the products mean.
#include "support.h"

#include <clblast_c.h>
#include <math.h>

TestSuite(clblast, .init = open_context, .fini = close_context);

static void expect_close(sb_tensor ours, sb_tensor theirs, float tolerance) {
    const float *a = contents_of(ours), *b = contents_of(theirs);
    for (int64_t i = 0; i < sb_element_count(ours); i++)
        cr_assert_leq(fabsf(a[i] - b[i]), tolerance, "element %ld: %g against %g", (long)i,
                      (double)a[i], (double)b[i]);
}

Test(clblast, gemm_agrees) {
    enum { M = 67, N = 45, K = 700 };
    sb_tensor a = random_floats(SB_SHAPE(M, K)), b = random_floats(SB_SHAPE(N, K)),
              ours = random_floats(SB_SHAPE(M, N)), theirs = empty_floats(SB_SHAPE(M, N));
    OK(sb_copy(context, theirs, ours));
    OK(sb_gemm(context, ours, 0.5F, a, sb_transpose(b, 0, 1), -2));
    cl_command_queue queue = sb_context_queue(context);
    cr_assert_eq(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, M, N,
                              K, 0.5F, a.buffer, 0, K, b.buffer, 0, K, -2, theirs.buffer, 0, N,
                              &queue, NULL),
                 CLBlastSuccess);
    expect_close(ours, theirs, 1e-4F);
}

Test(clblast, dot_agrees) {
    enum { N = 100003 };
    sb_tensor a = random_floats(SB_SHAPE(N)), b = random_floats(SB_SHAPE(N)),
              ours = empty_floats(0, NULL), theirs = empty_floats(0, NULL);
    OK(sb_dot(context, ours, a, b, 0));
    cl_command_queue queue = sb_context_queue(context);
    cr_assert_eq(CLBlastSdot(N, theirs.buffer, 0, a.buffer, 0, 1, b.buffer, 0, 1, &queue, NULL),
                 CLBlastSuccess);
    expect_close(ours, theirs, 1e-3F);
}
