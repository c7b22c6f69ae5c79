// The header of a safetensors file. The library links no JSON parser, so this reads its own.
#pragma once

#include "nn/support.h"

typedef struct sb_saved_tensor {
    const char *name, *dtype;
    int64_t shape[SB_MAX_RANK], offsets[2];
    int rank;
} sb_saved_tensor;

typedef struct sb_saved_header {
    sb_list tensors;  // of sb_saved_tensor, by name
    const char *step; // of the metadata, or NULL
} sb_saved_header;

// The text ends with a zero, and gets the strings that the result points to. Returns
// SB_ERROR_FILE if it is no header. Free the list in any case.
sb_status sb_parse_saved_header(sb_saved_header *header, char *text);
// NULL if there is none of that name, with that suffix behind it.
const sb_saved_tensor *sb_find_saved(const sb_saved_header *header, const char *name,
                                     const char *suffix);
