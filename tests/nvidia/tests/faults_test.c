// Each check of the interpreter must end the process, and say why.
#include "harness.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

TestSuite(faults, .init = open_device);

static void expect_fault(const char *body, const char *message) {
    cl_program program = build_body("", body);
    FILE *errors = tmpfile();
    cr_assert(errors);
    const pid_t child = fork();
    if (child == 0) {
        uint64_t x[ITEMS] = {0};
        dup2(fileno(errors), STDERR_FILENO);
        run_program(program, 0, x, x);
        _exit(0);
    }
    int status = 0;
    char said[512] = "";
    waitpid(child, &status, 0);
    rewind(errors);
    said[fread(said, 1, sizeof said - 1, errors)] = '\0';
    fclose(errors);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == EX_SOFTWARE && strstr(said, message),
              "%s: status %#x, \"%s\"", body, (unsigned)status, said);
}

Test(faults, stray_accesses) {
    expect_fault("x[i + 1] = 0;", "out of bounds");
    expect_fault("x[i] = y[(long)i - 1];", "out of bounds");
    expect_fault("atomic_inc((global int *)(x + 256));", "out of bounds");
    expect_fault("volatile local int s[64]; s[i % 64 + 1] = 0;", "out of bounds");
    expect_fault("volatile int own[8]; own[i % 9] = 1;", "out of bounds");
}

Test(faults, misaligned_accesses) {
    expect_fault("x[i] = *(global int *)((global char *)y + i);", "misaligned");
    expect_fault("*(global uint4 *)(x + i % 2) = i;", "misaligned");
}

Test(faults, barriers_that_not_all_reach) {
    expect_fault("if (i != 3) barrier(CLK_LOCAL_MEM_FENCE);", "only some work-items");
    expect_fault("if (i % 64 < 32) barrier(CLK_LOCAL_MEM_FENCE);", "only some warps");
    expect_fault("for (int n = 0; n <= y[i] + i % 2; n++) barrier(CLK_GLOBAL_MEM_FENCE);",
                 "only some work-items");
}

Test(faults, unknown_instructions) {
    expect_fault("x[i] = as_uint(native_exp2(as_float(i)));", "unknown instruction \"ex2.approx");
    expect_fault("x[i] = as_uint(as_float(i) * 3);", "unknown instruction \"mul.f32");
    expect_fault("x[i] = as_ulong(as_double(y[i]) * 3);", "unknown instruction \"mul.f64");
}

Test(faults, a_missing_barrier_gives_wrong_results) {
    uint64_t x[ITEMS] = {0};
    run_body("volatile local uint s[64]; s[i % 64] = i; x[i] = s[i % 64 ^ 32];", x, x);
    size_t wrong = 0;
    for (size_t i = 0; i < ITEMS; i++)
        wrong += x[i] != (i ^ 32);
    cr_expect_eq(wrong, ITEMS / 2);
}
