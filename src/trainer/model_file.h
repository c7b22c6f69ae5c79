// What models and checkpoints share: docs/formats.md. Functions that return false have printed the
// cause.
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

// Reads folder/name, and checks its kind and format version. Free it either way.
bool read_saved_file(saved_file *file, const char *folder, const char *name, const char *kind);
void saved_file_free(saved_file *file);

// Metadata with the kind, the versions, the recipe, the steps taken and the data's digest.
json_t *saved_metadata(const char *kind, const train_settings *settings, int64_t steps,
                       const char *data_digest);

// A whole number of the metadata, not negative.
bool read_saved_count(int64_t *count, const saved_file *file, const char *key);
// The float32 tensor of that name and shape, or NULL.
const stored_tensor *find_saved_tensor(const saved_file *file, const char *name, int rank,
                                       const int64_t *shape);

// Between a device tensor and the file's tensor whose name is `name` and then `suffix`.
bool save_tensor(safetensors_writer *writer, sb_context *context, const char *name,
                 const char *suffix, sb_tensor x);
bool load_tensor(const saved_file *file, sb_context *context, const char *name, const char *suffix,
                 sb_tensor x);
