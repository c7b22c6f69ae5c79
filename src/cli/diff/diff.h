// The comparisons of samebits diff. Each prints its findings and returns the exit status.
#ifndef SB_CLI_DIFF_H
#define SB_CLI_DIFF_H

#include "cli/commands.h"

typedef struct compared_file {
    const char *name;
    buffer contents;
} compared_file;

bool looks_like_trace(const buffer *contents);

int diff_traces(compared_file files[2]);
int diff_reports(compared_file files[2]);
int diff_tensor_files(compared_file files[2]);

// Prints the line that names the cause.
void print_cause(bool data_differs, bool settings_differ);
// Prints a line for each key of two objects of strings, among those that start with `prefix`, whose
// values differ. Returns their number.
size_t print_differing_values(const char *what, const char *prefix, json_t *first, json_t *second);

#endif
