// Formats a safetensors header in two passes: the first measures it, and the second fills it in.
#include "io/safetensors.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct output {
    char *bytes; // NULL in the first pass
    size_t size, capacity;
    sb_header_style style;
} output;

__attribute__((format(printf, 2, 3))) static void put(output *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    out->size += (size_t)vsnprintf(out->bytes ? out->bytes + out->size : NULL,
                                   out->bytes ? out->capacity - out->size : 0, format, arguments);
    va_end(arguments);
}

static void put_string(output *out, const char *before, const char *text) {
    static const char meanings[] = "\"\\\b\f\n\r\t", escapes[] = "\"\\bfnrt";
    put(out, "%s\"", before);
    for (; *text; text++) {
        const char *meaning = strchr(meanings, *text);
        if (!meaning && (unsigned char)*text >= ' ')
            put(out, "%c", *text);
        else if (meaning && out->style == SB_HEADER_SORTED)
            put(out, "\\%c", escapes[meaning - meanings]);
        else
            put(out, out->style == SB_HEADER_SORTED ? "\\u%04X" : "\\u%04x", (unsigned)*text);
    }
    put(out, "\"");
}

static void put_tensor(output *out, const sb_stored_tensor *x) {
    char offsets[64];
    snprintf(offsets, sizeof offsets, "\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]", x->offset,
             x->offset + x->bytes);
    put_string(out, ",", x->name);
    put(out, ":{");
    if (out->style == SB_HEADER_SORTED)
        put(out, "%s,", offsets);
    put(out, "\"dtype\":\"%s\",\"shape\":[", x->type->name);
    for (size_t d = 0; d < x->rank; d++)
        put(out, "%s%" PRIu64, d ? "," : "", x->shape[d]);
    put(out, "]");
    if (out->style == SB_HEADER_IN_ORDER)
        put(out, ",%s", offsets);
    put(out, "}");
}

static void put_header(output *out, const sb_safetensors *header) {
    out->size = sizeof(uint64_t);
    put(out, "{\"" SB_METADATA_KEY "\":{");
    for (size_t i = 0; i < header->metadata_count; i++) {
        put_string(out, i ? "," : "", header->metadata[i].key);
        put_string(out, ":", header->metadata[i].value);
    }
    put(out, "}");
    for (size_t i = 0; i < header->count; i++)
        put_tensor(out, &header->tensors[i]);
    // Spaces align the data to 8 bytes.
    put(out, "}%*s", (int)(7 - out->size % 8), "");
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const sb_metadata_entry *)left)->key, ((const sb_metadata_entry *)right)->key);
}

char *sb_safetensors_write(sb_safetensors *header, sb_header_style style, size_t *size) {
    for (size_t i = 0, offset = 0; i < header->count; offset += header->tensors[i++].bytes)
        header->tensors[i].offset = offset;
    if (style == SB_HEADER_SORTED) {
        qsort(header->tensors, header->count, sizeof *header->tensors, sb_compare_stored_names);
        qsort(header->metadata, header->metadata_count, sizeof *header->metadata, compare_keys);
    }
    output out = {.style = style};
    put_header(&out, header);
    *size = out.size;
    out.capacity = out.size + 1;
    if (!(out.bytes = malloc(out.capacity)))
        return NULL;
    put_header(&out, header);
    return memcpy(out.bytes, &(uint64_t){out.size - sizeof(uint64_t)}, sizeof(uint64_t));
}
