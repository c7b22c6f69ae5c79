// Looks up the digests that the host reference gives. tests/tools/write_golden.c writes the table.
#include "conformance/case.h"

#include <string.h>

static const struct {
    const char *name, *digest;
} golden[] = {
#include "golden.inc"
};

const char *sb_golden_digest(const char *case_name) {
    for (size_t i = 0; i < SB_COUNT_OF(golden); i++)
        if (strcmp(golden[i].name, case_name) == 0)
            return golden[i].digest;
    return NULL;
}

size_t sb_golden_count(void) {
    return SB_COUNT_OF(golden);
}
