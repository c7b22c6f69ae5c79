// Finds float instructions in PTX that NVIDIA's assembler may fuse, or that flush subnormals. The
// probe cannot rule these out, because the assembler decides again for each kernel.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for memmem
#include "runtime/kernels/program.h"

#include <string.h>

static bool starts_with(const char *word, const char *prefix) {
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

static bool has_part(const char *word, size_t length, const char *part) {
    return memmem(word, length, part, strlen(part)) != NULL;
}

static bool is_hazard(const char *word, size_t length) {
    if (!has_part(word, length, ".f32") && !has_part(word, length, ".f64"))
        return false;
    if (has_part(word, length, ".ftz"))
        return true;
    static const char *const rounded[] = {"add.", "sub.",  "mul.", "mad.",  "fma.",
                                          "div.", "sqrt.", "rcp.", "rsqrt."};
    for (size_t i = 0; i < SB_COUNT_OF(rounded); i++)
        if (starts_with(word, rounded[i]))
            return !has_part(word, length, ".rn.");
    return false;
}

const char *sb_ptx_find_hazard(const char *text, size_t *length) {
    static const char gaps[] = " \t\r\n,;{}";
    for (text += strspn(text, gaps); *text; text += strspn(text, gaps)) {
        *length = strcspn(text, starts_with(text, "//") ? "\n" : gaps);
        if (*text != '/' && is_hazard(text, *length))
            return text;
        text += *length;
    }
    return NULL;
}
