// Reads and writes what models and checkpoints have in common. docs/reference/formats.md describes
// both.
#pragma once

#include "common/tensor_file.h"
#include "trainer/settings.h"

#define MODEL_FILE "model.safetensors"
#define CHECKPOINT_FILE "checkpoint.safetensors"

typedef struct saved_file {
    char *path;
    buffer contents;
    tensor_file parsed;
} saved_file;

// Reads folder/name, and checks its kind and format version. Free it also after a failure.
bool read_saved_file(saved_file *file, const char *folder, const char *name, const char *kind);
void saved_file_free(saved_file *file);

// Returns metadata with the kind, the versions, the recipe, the steps taken and the data's digest.
json_t *saved_metadata(const char *kind, const train_settings *settings, int64_t steps,
                       const char *data_digest);

// Reads a whole number, which is not negative, from the metadata.
bool read_saved_count(int64_t *count, const saved_file *file, const char *key);
// Returns the float32 tensor of that name and shape.
const sb_stored_tensor *find_saved_tensor(const saved_file *file, const char *name, int rank,
                                          const int64_t *shape);

// These two copy the device tensor x into a file, and out of one.
bool save_tensor(tensor_writer *writer, sb_context *context, const char *name, sb_tensor x);
bool load_tensor(const saved_file *file, sb_context *context, const char *name, sb_tensor x);
