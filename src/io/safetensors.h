// Reads and writes the headers of safetensors files. A file has the header's length in 8 bytes,
// the header in JSON, and the tensors' row-major data without gaps. All is little-endian.
#pragma once

#include "io/json.h"

#include <stdbool.h>
#include <stdio.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files and digests are little-endian");

#define SB_METADATA_KEY "__metadata__"

typedef struct sb_stored_type {
    const char *name; // as safetensors spells it
    char kind;        // as NumPy spells it: f, i, u, b or c
    size_t bits;
} sb_stored_type;

// Returns NULL if the format has no such type.
const sb_stored_type *sb_stored_type_named(const char *name);

typedef struct sb_stored_tensor {
    const char *name;
    const sb_stored_type *type;
    size_t rank;
    const uint64_t *shape;
    uint64_t count;         // of elements
    uint64_t offset, bytes; // within the file's data
    const char *data;       // for callers that hold the file in memory; not aligned
} sb_stored_tensor;

// Sets `count` and `bytes` from the type and shape. Returns false if they overflow, or if the
// elements do not fill whole bytes.
bool sb_measure_stored(sb_stored_tensor *tensor);

// These two order tensors for qsort.
int sb_compare_stored_names(const void *left, const void *right);
int sb_compare_stored_offsets(const void *left, const void *right);

typedef struct sb_metadata_entry {
    const char *key, *value;
} sb_metadata_entry;

typedef struct sb_safetensors {
    sb_stored_tensor *tensors;
    sb_metadata_entry *metadata; // Where a key repeats, its last entry counts.
    size_t count, metadata_count;
    // The reader also sets the members below.
    uint64_t data_start; // in the file
    char *strings;
    uint64_t *sizes;
    char error[256]; // a sentence without its subject, which is the file
} sb_safetensors;

typedef enum sb_name_encoding { SB_NAMES_IN_UTF8, SB_NAMES_IN_ANY_BYTES } sb_name_encoding;

// Reads the header of a file of `size` bytes, and sorts its tensors by name. With SB_NAMES_IN_UTF8
// it accepts exactly the files that the official reader accepts. For others it sets `error` and
// returns SB_ERROR_FILE. Free the header also after a failure.
sb_status sb_safetensors_read(sb_safetensors *header, FILE *stream, uint64_t size,
                              sb_name_encoding encoding);
void sb_safetensors_free(sb_safetensors *header);
// Returns the tensor of that name in a header that was read, or NULL.
const sb_stored_tensor *sb_safetensors_find(const sb_safetensors *header, const char *name);

// Users compare files by their SHA-256, so both spellings of the JSON must stay as released.
typedef enum sb_header_style {
    SB_HEADER_IN_ORDER, // Saved parameters keep the caller's order, and escape only by \u00xx.
    SB_HEADER_SORTED,   // Models and checkpoints sort the keys, and prefer short escapes.
} sb_header_style;

// Returns the `size` bytes that precede the data, for the caller to free, or NULL without memory.
// The tensors must be measured, and their data must follow in the order in which they are given.
// This sets their offsets, and under SB_HEADER_SORTED it then sorts both arrays.
char *sb_safetensors_write(sb_safetensors *header, sb_header_style style, size_t *size);
