// Reports what may explain a difference between two traces or two models.
#include "cli/diff/diff.h"

void report_cause(bool data_differs, bool settings_differ) {
    if (data_differs || settings_differ)
        verdict_cause(!settings_differ ? "data"
                      : !data_differs  ? "settings"
                                       : "data and settings",
                      NULL);
    else
        verdict_cause("unknown, as the recorded data and settings are equal",
                      "to find the op, trace both runs at the level of ops");
}

size_t report_values(value_group group, json_t *first, json_t *second) {
    json_t *keys = checked(json_object()), *value = NULL;
    json_object_update(keys, first);
    json_object_update(keys, second);
    const char *key = NULL;
    size_t count = 0;
    json_object_foreach (keys, key, value) {
        if (strncmp(key, group.key_prefix, strlen(group.key_prefix)) != 0)
            continue;
        const char *name = key + strlen(group.key_prefix);
        const char *a = text_member(first, key), *b = text_member(second, key);
        verdict_setting(group.name, name, a, b);
        if (a && b && strcmp(a, b) == 0)
            continue;
        verdict_line("%s %s: %.80s against %.80s", group.line_start, name, a ? a : "(none)",
                     b ? b : "(none)");
        count++;
    }
    json_decref(keys);
    return count;
}
