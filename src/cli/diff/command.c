// samebits diff.
#include "cli/diff/diff.h"
#include "cli/python.h"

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
        const json_t *a = json_object_get(first, key), *b = json_object_get(second, key);
        if (strncmp(key, prefix, strlen(prefix)) != 0 || json_equal(a, b))
            continue;
        print_line(stdout, "%s %s: %.80s against %.80s", what, key + strlen(prefix),
                   json_is_string(a) ? json_string_value(a) : "(none)",
                   json_is_string(b) ? json_string_value(b) : "(none)");
        count++;
    }
    json_decref(keys);
    return count;
}

static int diff_run_traces(compared_file files[2]) {
    return run_in_python(stdout, (const char *const[]){"diff", files[0].name, files[1].name, NULL});
}

static const struct {
    const char *name;
    int (*compare)(compared_file files[2]);
} kinds[] = {[TRACE] = {"a trace", diff_traces},
             [RUN_TRACE] = {"a trace of samebits run", diff_run_traces},
             [REPORT] = {"a verify report", diff_reports},
             [TENSORS] = {"a tensor file", diff_tensor_files},
             [FOLDER] = {"a folder", diff_folders}};

int command_diff(int argc, char **argv) {
    const char *paths[2];
    const command_line line = {
        "diff A B",
        "Compares two traces, verify reports, files of tensors or folders. Names the first\n"
        "difference and its cause. Exit status: 0 equal, 1 different, 2 could not compare.",
        "diff gpu.trace cpu.trace",
        NULL,
        0,
        paths,
        2};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    compared_file files[2] = {0};
    const file_kind first = load_compared(&files[0], paths[0]);
    const file_kind second = first == UNREADABLE ? UNREADABLE : load_compared(&files[1], paths[1]);
    const bool ok =
        second != UNREADABLE &&
        (first == second || fail("%s is %s and %s is %s, so they cannot be compared", files[0].name,
                                 kinds[first].name, files[1].name, kinds[second].name));
    status = ok ? kinds[first].compare(files) : EXIT_COULD_NOT_RUN;
    compared_file_free(&files[0]);
    compared_file_free(&files[1]);
    return status;
}
