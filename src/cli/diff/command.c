// samebits diff: tells what the files are, by their contents.
#include "cli/diff/diff.h"
#include "cli/files/file.h"
#include "cli/files/tensor_file.h"
#include "cli/files/text.h"

#include <string.h>

void print_cause(bool data_differs, bool settings_differ) {
    if (data_differs || settings_differ)
        printf("cause: %s\n", !settings_differ ? "data"
                              : !data_differs  ? "settings"
                                               : "data and settings");
    else
        printf("cause: arithmetic (the recorded data and settings are equal); run samebits verify "
               "on both devices\n");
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

typedef struct file_kind {
    const char *name;
    int (*compare)(compared_file files[2]);
} file_kind;

static const file_kind *kind_of(compared_file *file) {
    static const file_kind trace = {"a trace", diff_traces},
                           report = {"a verify report", diff_reports},
                           tensors = {"a tensor file", diff_tensor_files};
    buffer *contents = &file->contents;
    if (looks_like_npy(contents) || looks_like_safetensors(contents))
        return &tensors;
    // A shell's redirection or an editor may have changed the encoding or the line ends.
    bool has_mark = strncmp(contents->bytes, "\xff\xfe", 2) == 0 ||
                    strncmp(contents->bytes, "\xef\xbb\xbf", 3) == 0;
    if (has_mark && !decode_text(contents, file->name, NULL))
        return NULL;
    if (looks_like_trace(contents))
        return &trace;
    if (contents->bytes[strspn(contents->bytes, " \t\r\n")] == '{')
        return &report;
    note("%s is %s", file->name,
         contents->size ? "not a trace, a verify report, a safetensors file or a .npy file"
                        : "empty");
    return NULL;
}

int command_diff(int argc, char **argv) {
    const char *paths[2];
    const command_line line = {
        "diff A B",
        "Compares two traces, two verify reports, or two safetensors or .npy files. Names the "
        "first\ndifference and its cause. Exit status: 0 equal, 1 different, 2 could not compare.",
        "diff gpu.trace cpu.trace",
        NULL,
        0,
        paths,
        2};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    compared_file files[2] = {{display_name(paths[0])}, {display_name(paths[1])}};
    const file_kind *kinds[2] = {NULL};
    bool ok = true;
    for (int i = 0; i < 2 && ok; i++)
        ok = read_file(&files[i].contents, paths[i]) && (kinds[i] = kind_of(&files[i]));
    ok = ok && (kinds[0] == kinds[1] ||
                fail("%s is %s and %s is %s, so they cannot be compared", files[0].name,
                     kinds[0]->name, files[1].name, kinds[1]->name));
    status = ok ? kinds[0]->compare(files) : EXIT_COULD_NOT_RUN;
    buffer_free(&files[0].contents);
    buffer_free(&files[1].contents);
    return status;
}
