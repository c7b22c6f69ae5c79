// Keeps what differs between drivers out of cl/.
#include "support.h"

TestSuite(kernel_source, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define BUILT_INS                                                                                  \
    "\\b(mad|dot|mix|f?min|f?max|clamp|fabs|(native|half|work_group|sub_group)_[a-z0-9_]+|exp(2|"  \
    "10|m1)?|log(2|10|1p)?|pow[nr]?|a?(sin|cos|tan)h?|erfc?|rsqrt|cbrt|hypot|length|normalize|"    \
    "fmod|ldexp|rint|round|floor|ceil) *\\("
#define UNSUFFIXED_LITERAL "\\b[0-9]+\\.[0-9]*([^0-9a-fp]|$)|\\b0x[0-9a-f.]+p[-+]?[0-9]+([^0-9f]|$)"
#define RAW_FLOATS "\\b(float|double)(2|3|4|8|16)?\\b|\\b(fma|sqrt) *\\("

static const char *findings(const char *files, const char *pattern) {
    return shell("cat %s | sed 's|//.*||' | grep -E '%s'", files, pattern)->out;
}

Test(kernel_source, has_no_built_in_math_and_no_bare_floats) {
    cr_assert_eq(shell("cp -r \"$source/cl\" . && ls cl/*/*.cl cl/*/*.h cl/*/*/*.h")->status, 0);
    cr_expect_str_empty(
        findings("cl/*/*.cl cl/*/*.h cl/*/*/*.h", BUILT_INS "|" UNSUFFIXED_LITERAL));
    // Only the wrappers and the types name floats, or call the two exact built-ins.
    cr_expect_str_empty(findings(
        "$(ls cl/*/*.cl cl/*/*.h cl/*/*/*.h | grep -vE '(arithmetic|types|vec4|built_ins).h')",
        RAW_FLOATS));
}

Test(kernel_source, the_search_finds_planted_lines) {
    static const char *const planted[] = {"y = exp(x);",    "y = native_divide (a, b);",
                                          "y = V(0.5);",    "y = V(0x1p-3);",
                                          "y = max(a, b);", "float y;",
                                          "double8 y;",     "y = sqrt(x);"};
    for (size_t i = 0; i < COUNT_OF(planted); i++) {
        write_text("planted.cl", planted[i]);
        cr_expect_str_not_empty(
            findings("planted.cl", BUILT_INS "|" UNSUFFIXED_LITERAL "|" RAW_FLOATS), "%s",
            planted[i]);
    }
}

Test(kernel_source, ops_do_not_ask_which_schedule_runs_them) {
    const char *pattern = "sb_target_of|[>.]target\\b";
    cr_expect_str_not_empty(findings("\"$source\"/src/schedule/*.c", pattern));
    cr_expect_str_empty(findings("\"$source\"/src/ops/*/*.[ch]", pattern));
}
