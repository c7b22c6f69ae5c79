// safetensors and .npy files. Functions that return false have printed the cause.
#pragma once

#include "common/messages.h"

#include <jansson.h>

enum { MAX_STORED_RANK = 64, MAX_HEADER_BYTES = 100000000 };

typedef struct element_type {
    const char *name; // as safetensors spells it
    char kind;        // as NumPy does: f, i, u, b or c
    size_t size;
    size_t packed_bits; // of an element that is narrower than a byte; its size is then 1
} element_type;

size_t element_bits(const element_type *type);
// NULL if unknown.
const element_type *element_type_named(const char *name);
const element_type *element_type_of(char kind, size_t size);

typedef struct stored_tensor {
    const char *name;
    const element_type *type;
    int rank;
    int64_t shape[MAX_STORED_RANK];
    size_t count;
    const char *data; // row-major and little-endian, inside the file's contents; not aligned
} stored_tensor;

typedef struct tensor_file {
    stored_tensor *tensors; // in the order of their data
    size_t count;
    json_t *header, *metadata; // the metadata, an object of strings, may be NULL
} tensor_file;

bool looks_like_safetensors(const buffer *contents);
bool looks_like_npy(const buffer *contents);

// The result points into `contents`, which parse_npy may rearrange. Free it even after a failure.
bool parse_safetensors(tensor_file *file, const buffer *contents, const char *name);
bool parse_npy(tensor_file *file, buffer *contents, const char *name);
void tensor_file_free(tensor_file *file);

const stored_tensor *find_tensor(const tensor_file *file, const char *name);
// NULL if the key is missing.
const char *metadata_text(const tensor_file *file, const char *key);
// Sets the count from the shape. False if the data would pass `limit` bytes.
bool count_elements(stored_tensor *tensor, size_t limit);

typedef struct safetensors_writer {
    json_t *header;
    buffer data;
} safetensors_writer;

// Takes over the metadata.
safetensors_writer safetensors_begin(json_t *metadata);
// Returns room for the float32 tensor's elements, valid until the next call.
void *safetensors_add(safetensors_writer *writer, const char *name, int rank, const int64_t *shape,
                      size_t *bytes);
// The same for any type.
void *safetensors_add_typed(safetensors_writer *writer, const char *name, const element_type *type,
                            int rank, const int64_t *shape, size_t *bytes);
// The file's contents. Frees the writer.
buffer safetensors_end(safetensors_writer *writer);
