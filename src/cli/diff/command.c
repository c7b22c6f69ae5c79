// samebits diff loads two files, and hands them to the comparison for their kind.
#include "cli/diff/diff.h"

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
        .usage = "diff A B",
        .description =
            "Compares two traces, verify reports, files of tensors or folders. Names the first\n"
            "difference and its cause. Exit status: 0 equal, 1 different, 2 could not compare.",
        .example = "diff gpu.trace cpu.trace",
        .operands = paths,
        .operand_count = 2};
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
