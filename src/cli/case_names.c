// Lists what `verify --only` takes, for its suggestions and for the shell's completion.
#include "cli/commands.h"
#include "conformance/harness.h"

char *case_names(void) {
    buffer names = {0};
    for (const sb_family *const *family = sb_families; *family; family++) {
        buffer_printf(&names, "%s|", (*family)->name);
        const sb_case *cases = (*family)->cases;
        for (size_t i = 0; i < (*family)->count; i++)
            if (i == 0 || cases[i].op != cases[i - 1].op)
                buffer_printf(&names, "%s|", cases[i].op->name);
    }
    return names.bytes;
}
