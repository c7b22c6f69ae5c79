// samebits diff loads two files, and hands them to the comparison for their kind.
#include "cli/diff/diff.h"

#include <errno.h>

static const struct {
    const char *name, *name_in_json;
    int (*compare)(compared_file files[2]); // NULL if Python compares them
} kinds[] = {[TRACE] = {"a trace", "traces", diff_traces},
             [RUN_TRACE] = {"a trace of samebits run", "run traces", NULL},
             [REPORT] = {"a verify report", "verify reports", diff_reports},
             [TENSORS] = {"a tensor file", "tensor files", diff_tensor_files},
             [FOLDER] = {"a folder", "folders", diff_folders}};

typedef struct outputs {
    bool is_json;
    const char *html, *summary;
} outputs;

// Runs _run/diff.py, which prints to `stream`.
static int diff_in_python(FILE *stream, const char *const paths[2], outputs wanted) {
    char *html = wanted.html ? format_text("--html=%s", wanted.html) : NULL;
    char *summary = wanted.summary ? format_text("--summary=%s", wanted.summary) : NULL;
    const char *const given[] = {
        "diff", wanted.is_json ? "--json" : NULL, html, summary, "--", paths[0], paths[1]};
    const char *words[COUNT_OF(given) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(given); i++)
        if (given[i])
            words[count++] = given[i];
    const int status = run_in_python(stream, words);
    free(html);
    free(summary);
    return status;
}

// Python's JSON passes through the verdict, so that there is JSON even if Python cannot start.
static int hand_to_python(const char *const paths[2], outputs wanted) {
    if (!wanted.is_json)
        return diff_in_python(stdout, paths, wanted);
    FILE *printed = tmpfile();
    if (!printed) {
        note("cannot make a temporary file: %s", strerror(errno));
        return EXIT_COULD_NOT_RUN;
    }
    const int status = diff_in_python(printed, paths, wanted);
    const bool has_verdict = verdict_read(printed);
    fclose(printed);
    return has_verdict ? status : EXIT_COULD_NOT_RUN;
}

static int compare(const char *const paths[2], outputs wanted) {
    compared_file files[2] = {0};
    const file_kind first = load_compared(&files[0], paths[0]);
    const file_kind second = first == UNREADABLE ? UNREADABLE : load_compared(&files[1], paths[1]);
    int status = EXIT_COULD_NOT_RUN;
    if (second != UNREADABLE && first != second) {
        note("%s is %s and %s is %s, so they cannot be compared", files[0].name, kinds[first].name,
             files[1].name, kinds[second].name);
    } else if (second != UNREADABLE) {
        verdict_set("kind", json_string(kinds[first].name_in_json));
        status = kinds[first].compare ? kinds[first].compare(files) : hand_to_python(paths, wanted);
    }
    compared_file_free(&files[0]);
    compared_file_free(&files[1]);
    return status;
}

int command_diff(int argc, char **argv) {
    const char *paths[2];
    outputs wanted = {0};
    const option options[] = {
        {"json", OPTION_FLAG, &wanted.is_json, NULL, NULL, "print the verdict as JSON"},
        {"html", OPTION_TEXT, &wanted.html, "FILE", NULL, "write the verdict as a web page"},
        {"summary", OPTION_TEXT, &wanted.summary, "FILE", NULL, "append the verdict as Markdown"},
    };
    const command_line line = {
        .usage = "diff [OPTIONS] A B",
        .description =
            "Compares two traces, verify reports, files of tensors or folders. Names the first\n"
            "difference and its cause. Exit status: 0 equal, 1 different, 2 could not compare.",
        .example = "diff --html report.html gpu.trace cpu.trace",
        OPTIONS(options),
        .operands = paths,
        .operand_count = 2};
    const int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    verdict_begin(paths, wanted.is_json);
    // Python writes the files. It claims them first, and then asks this command for its JSON.
    const bool writes_files = wanted.html || wanted.summary;
    return verdict_end(writes_files ? hand_to_python(paths, wanted) : compare(paths, wanted));
}
