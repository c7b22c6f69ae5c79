// Parses and builds whole safetensors files in memory, with their metadata as a JSON object.
#pragma once

#include "common/json.h"
#include "common/messages.h"
#include "io/safetensors.h"

typedef struct tensor_file {
    sb_safetensors header; // Its tensors have their `data` set.
    json_t *metadata;      // an object of strings, or NULL
} tensor_file;

// The result points into `contents`. Free it also after a failure.
bool parse_safetensors(tensor_file *file, const buffer *contents, const char *name);
void tensor_file_free(tensor_file *file);

// A writer starts as {0}.
typedef struct tensor_writer {
    buffer tensors; // of sb_stored_tensor
    buffer data;
} tensor_writer;

// Adds a tensor with the type and shape of `form`. Returns room for its elements, which is valid
// until the next call.
void *add_tensor(tensor_writer *writer, const char *name, sb_tensor form);
// Returns the file's contents. It frees the writer, and releases the metadata.
buffer finish_safetensors(tensor_writer *writer, json_t *metadata);
