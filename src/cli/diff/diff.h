// The comparisons of samebits diff. Each prints its findings and returns the exit status.
#pragma once

#include "cli/commands.h"
#include "common/tensor_file.h"

typedef struct compared_file {
    const char *name;
    buffer contents;
    bool is_mapped;
} compared_file;

typedef enum file_kind { UNREADABLE, TRACE, RUN_TRACE, REPORT, TENSORS, FOLDER } file_kind;

// UNREADABLE after a message. Free the file in any case.
file_kind load_compared(compared_file *file, const char *path);
void compared_file_free(compared_file *file);

struct part {
    compared_file file;
    tensor_file parsed;
};

// The tensors of one file, or of all shards of a model.
typedef struct tensor_set {
    const char *name;
    buffer parts, tensors; // of struct part, and of stored_tensor
    size_t count;
    json_t *places;   // among the tensors, by name
    json_t *metadata; // of the first part that has any
    bool has_names;   // which the array of a .npy file has not
} tensor_set;

// These are false after a message. The first takes over the file's contents.
bool add_tensors(tensor_set *set, compared_file *file);
bool add_tensor_file(tensor_set *set, const char *folder, const char *name);
bool add_shards(tensor_set *set, const compared_file *index);
void tensor_set_free(tensor_set *set);

typedef struct tensor_counts {
    size_t different, total;
} tensor_counts;

// Prints a line for each tensor that differs.
tensor_counts compare_tensor_sets(const tensor_set sets[2]);

bool looks_like_trace(const buffer *contents);

int diff_traces(compared_file files[2]);
int diff_folders(compared_file folders[2]);
int diff_reports(compared_file files[2]);
int diff_tensor_files(compared_file files[2]);

// Prints the line that names the cause.
void print_cause(bool data_differs, bool settings_differ);
// Prints a line for each key of two objects of strings, among those that start with `prefix`, whose
// values differ. Returns their number.
size_t print_differing_values(const char *what, const char *prefix, json_t *first, json_t *second);
