#include "support.h"

#include "common/device.h"

#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

sb_context *context;
static buffer copies; // of void *

void open_context(void) {
    // The tests and the command then find each other's kernels in the cache.
    compile_each_kernel_once();
    sb_error error;
    cr_assert_eq(sb_context_open(&context, NULL, &error), SB_OK, "%s", error.message);
}

void close_context(void) {
    sb_context_close(context);
    context = NULL;
    for (size_t i = 0; i < copies.size / sizeof(void *); i++)
        free(((void **)(void *)copies.bytes)[i]);
    buffer_free(&copies);
}

static sb_tensor tensor_of(const void *values, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor x;
    OK(sb_tensor_create(context, &x, dtype, rank, shape));
    if (values)
        OK(sb_write(context, x, values, (size_t)sb_element_count(x) * sb_element_size(x.dtype)));
    return x;
}

sb_tensor empty_floats(int rank, const int64_t *shape) {
    return tensor_of(NULL, SB_FLOAT32, rank, shape);
}
sb_tensor floats_of(const float *values, int rank, const int64_t *shape) {
    return tensor_of(values, SB_FLOAT32, rank, shape);
}
sb_tensor ints_of(const int32_t *values, int rank, const int64_t *shape) {
    return tensor_of(values, SB_INT32, rank, shape);
}

sb_tensor random_floats(int rank, const int64_t *shape) {
    static uint64_t stream;
    sb_tensor x = empty_floats(rank, shape);
    OK(sb_random_uniform(context, x, -1, 1, (sb_random){7, stream++}));
    return x;
}

void *contents_of(sb_tensor x) {
    void *copy = allocate((size_t)sb_element_count(x), sb_element_size(x.dtype));
    buffer_append(&copies, (const void *)&copy, sizeof copy);
    OK(sb_read(context, copy, (size_t)sb_element_count(x) * sb_element_size(x.dtype), x));
    return copy;
}

float value_of(sb_tensor x) {
    return *(float *)contents_of(x);
}

bool same_bits(sb_tensor a, sb_tensor b) {
    return sb_element_count(a) == sb_element_count(b) &&
           sb_element_size(a.dtype) == sb_element_size(b.dtype) &&
           memcmp(contents_of(a), contents_of(b),
                  (size_t)sb_element_count(a) * sb_element_size(a.dtype)) == 0;
}

const sb_family *family_named(const sb_family *const *families, const char *name) {
    while (*families && strcmp((*families)->name, name) != 0)
        families++;
    cr_assert(*families, "there is no family %s", name);
    return *families;
}

const sb_family *const *tested_families(void) {
    static const sb_family *one[2];
    const char *name = getenv("TEST_FAMILY");
    if (!name || !*name)
        return sb_families;
    one[0] = family_named(sb_families, name);
    return one;
}

unsigned seed_of(const sb_case *spec) {
    sb_problem problem;
    sb_problem_describe(&problem, spec);
    unsigned seed = 0;
    for (const char *c = problem.name; *c; c++)
        seed = seed * 31 + (unsigned char)*c;
    return seed;
}

void expect_the_reference(const sb_case *spec, sb_layout layout) {
    sb_problem got, expected;
    cr_assert(sb_problem_create(&got, spec) && sb_problem_create(&expected, spec));
    sb_problem_solve(&expected);
    const sb_outcome outcome = sb_run_on_device(context, &got, layout);
    cr_expect_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
    cr_expect_str_eq(outcome.digest.hex, sb_problem_digest(&expected).hex, "%s", got.name);
    sb_problem_destroy(&got);
    sb_problem_destroy(&expected);
}

static char scratch_folder[] = "/tmp/samebits-test-XXXXXX";

void enter_scratch_folder(void) {
    cr_assert(mkdtemp(scratch_folder) && chdir(scratch_folder) == 0);
    setenv("samebits", BINARY_DIR "/samebits", 1);
    setenv("shim", BINARY_DIR "/libdriver_shim.so", 1);
    setenv("source", SOURCE_DIR, 1);
    setenv("sample", SOURCE_DIR "/tests/data/sample.csv", 1);
    static const char *const runs[] = {"demo", "tiny"};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        setenv(runs[i],
               shell("sed -n 's/^%s [^ ]* //p' \"$source/tests/data/runs.txt\"", runs[i])->out, 1);
}

void leave_scratch_folder(void) {
    cr_expect_eq(shell("rm -rf %s/*", scratch_folder)->status, 0);
    unlink(".out");
    unlink(".err");
    rmdir(scratch_folder);
}

static void read_output(char *text, size_t size, const char *path) {
    FILE *file = fopen(path, "rb");
    cr_assert(file);
    text[fread(text, 1, size - 1, file)] = 0;
    fclose(file);
}

const command_result *shell(const char *format, ...) {
    static command_result result;
    char command[4096];
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses the va_start above
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    char *whole = format_text(
        "samebits() { \"$samebits\" \"$@\"; }; (%s\n) </dev/null >.out 2>.err", command);
    int status =
        system(whole); // NOLINT(cert-env33-c): the tests are of commands as users type them
    free(whole);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    read_output(result.out, sizeof result.out, ".out");
    read_output(result.err, sizeof result.err, ".err");
    return &result;
}

void expect_command(const char *command, int status, const char *part) {
    const command_result *result = shell("%s", command);
    cr_expect(result->status == status && (strstr(result->out, part) || strstr(result->err, part)),
              "%s\nshould exit with %d and say \"%s\", but exited with %d:\n%.2000s%.2000s",
              command, status, part, result->status, result->out, result->err);
}

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

sha256_text digest_of(const char *command) {
    const command_result *result = shell("%s", command);
    const char *line = strstr(result->out, "digest ");
    cr_assert(result->status == 0 && line && strlen(line) == 72, "%s\n%s%s", command, result->out,
              result->err);
    sha256_text digest = {0};
    memcpy(digest.hex, line + 7, 64);
    return digest;
}

sha256_text recorded_digest(const char *run) {
    char command[128];
    snprintf(command, sizeof command,
             "awk '$1 == \"%s\" { print \"digest\", $2 }' \"$source/tests/data/runs.txt\"", run);
    return digest_of(command);
}
