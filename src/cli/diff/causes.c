// Prints what may explain a difference between two traces or two models.
#include "cli/diff/diff.h"

void print_cause(bool data_differs, bool settings_differ) {
    if (data_differs || settings_differ)
        printf("cause: %s\n", !settings_differ ? "data"
                              : !data_differs  ? "settings"
                                               : "data and settings");
    else
        printf("cause: unknown, as the recorded data and settings are equal; to find the op, "
               "trace both runs at the level of ops\n");
}

size_t print_differing_values(const char *what, const char *prefix, json_t *first, json_t *second) {
    json_t *keys = checked(json_object()), *value = NULL;
    json_object_update(keys, first);
    json_object_update(keys, second);
    const char *key = NULL;
    size_t count = 0;
    json_object_foreach (keys, key, value) {
        const char *a = text_member(first, key), *b = text_member(second, key);
        if (strncmp(key, prefix, strlen(prefix)) != 0 || (a && b && strcmp(a, b) == 0))
            continue;
        print_line(stdout, "%s %s: %.80s against %.80s", what, key + strlen(prefix),
                   a ? a : "(none)", b ? b : "(none)");
        count++;
    }
    json_decref(keys);
    return count;
}
