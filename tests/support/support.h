// Declares what the unit tests share. Criterion runs each test in a process of its own.
#pragma once

#include "common/messages.h"
#include "conformance/harness.h"
#include "conformance/sha256.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

extern sb_context *context;
// A missing device fails the test.
void open_context(void);
void close_context(void);

#define OK(call) cr_assert((call) == SB_OK, "%s", sb_context_error(context))
#define CONTAINS(text, part) cr_expect(strstr(text, part), "\"%s\" is not in:\n%s", part, text)
// The call fails with that status, and its message holds `part`.
#define REFUSED(call, status, part)                                                                \
    do {                                                                                           \
        cr_expect_eq(call, status);                                                                \
        CONTAINS(sb_context_error(context), part);                                                 \
    } while (0)

sb_tensor empty_floats(int rank, const int64_t *shape);
sb_tensor floats_of(const float *values, int rank, const int64_t *shape);
sb_tensor ints_of(const int32_t *values, int rank, const int64_t *shape);
// Returns values uniform in [-1, 1), from a new stream each time.
sb_tensor random_floats(int rank, const int64_t *shape);
// Returns the elements, which are valid until the context closes.
void *contents_of(sb_tensor x);
float value_of(sb_tensor x);
bool same_bits(sb_tensor a, sb_tensor b);

// Returns the family of that name in a list that ends with NULL. A missing one fails the test.
const sb_family *family_named(const sb_family *const *families, const char *name);
// Returns the one family that the variable TEST_FAMILY names, or all. The list ends with NULL.
const sb_family *const *tested_families(void);
// Returns a seed from the case's name, so that a family gets the same samples alone as among all.
unsigned seed_of(const sb_case *spec);
// Compares the device with the reference, on a case that need not have a golden digest.
void expect_the_reference(const sb_case *spec, sb_layout layout);

// Commands run in a new folder, where $samebits, $sample, $shim and $source are paths, and
// $demo and $tiny the arguments of the recorded runs.
void enter_scratch_folder(void);
void leave_scratch_folder(void);

typedef struct command_result {
    int status;
    char out[65536], err[8192];
} command_result;
// Runs a shell command. The result is valid until the next call.
const command_result *shell(const char *format, ...) PRINTF_LIKE(1);
// The command exits with that status, and one of its outputs holds `part`.
void expect_command(const char *command, int status, const char *part);
void write_text(const char *path, const char *text);

// These return the digest that a training command prints last, and that of a recorded run.
sha256_text digest_of(const char *command);
sha256_text recorded_digest(const char *run);
