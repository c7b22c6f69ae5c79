// Declares the parts of samebits diff: loading a file, and a comparison for each kind of file.
#pragma once

#include "cli/diff/verdict.h"
#include "common/files.h"
#include "common/tensor_file.h"

typedef enum file_kind { UNREADABLE, TRACE, RUN_TRACE, REPORT, TENSORS, FOLDER } file_kind;

typedef struct compared_file {
    const char *name;
    buffer contents;
    tensor_file parsed; // if the kind is TENSORS, unless the file is an index of shards
    bool is_mapped, is_npy, is_index;
} compared_file;

// Reads the file, and tells its kind from its contents. Free it also if it is UNREADABLE.
file_kind load_compared(compared_file *file, const char *path);
void compared_file_free(compared_file *file);
// Rearranges the contents into row-major and little-endian order.
bool parse_npy(compared_file *file);
// Has Python load a .npz file or one of torch.save, and replaces the contents with its tensors.
bool convert_in_python(compared_file *file);

// Each comparison adds its findings to the verdict, and returns the exit status.
int diff_traces(compared_file files[2]);
int diff_folders(compared_file folders[2]);
int diff_reports(compared_file files[2]);
int diff_tensor_files(compared_file files[2]);

// A set has the tensors of one file, or of all shards of a model. It starts with only its name.
typedef struct tensor_set {
    const char *name;
    buffer files, tensors; // of compared_file, and of sb_stored_tensor in the order of their data
    size_t count;
    json_t *indices;  // into `tensors`, by name
    json_t *metadata; // of the first file that has any
    bool has_names;   // The array of a .npy file has no name.
} tensor_set;

// Takes over a loaded file of tensors, or loads the shards that an index names.
bool tensor_set_add(tensor_set *set, compared_file *file);
bool tensor_set_load(tensor_set *set, const char *folder, const char *name);
void tensor_set_free(tensor_set *set);

typedef struct tensor_counts {
    size_t different, total;
} tensor_counts;

// Reports each tensor that differs. `file` is the sets' name within two folders, or NULL.
tensor_counts compare_tensor_sets(const tensor_set sets[2], const char *file);

// Names the cause, from what the two files record.
void report_cause(bool data_differs, bool settings_differ);

typedef struct value_group {
    const char *name;       // in the verdict's settings
    const char *line_start; // of the line for a value that differs
    const char *key_prefix; // only keys that start with it belong to the group
} value_group;

// Lists the values of two objects of strings side by side. Returns how many differ.
size_t report_values(value_group group, json_t *first, json_t *second);
