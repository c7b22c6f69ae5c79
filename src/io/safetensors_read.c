// Parses and checks a safetensors header. test_safetensors.py compares it with the official reader.
#include "io/safetensors.h"

#include "status.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 100000000 };
enum { DTYPE, SHAPE, OFFSETS, FIELDS };

#define REFUSE(header, ...)                                                                        \
    (snprintf((header)->error, sizeof(header)->error, __VA_ARGS__), SB_ERROR_FILE)
#define DAMAGED "has a damaged header: "

const sb_stored_type *sb_stored_type_named(const char *name) {
    // F8_E8M0 has no sign bit, so its values are ordered as unsigned integers are.
    static const sb_stored_type types[] = {
        {"F32", 'f', 32},        {"F64", 'f', 64},        {"F16", 'f', 16},    {"BF16", 'f', 16},
        {"I8", 'i', 8},          {"I16", 'i', 16},        {"I32", 'i', 32},    {"I64", 'i', 64},
        {"U8", 'u', 8},          {"U16", 'u', 16},        {"U32", 'u', 32},    {"U64", 'u', 64},
        {"F8_E4M3FNUZ", 'f', 8}, {"F8_E5M2FNUZ", 'f', 8}, {"F8_E4M3", 'f', 8}, {"F8_E5M2", 'f', 8},
        {"F8_E8M0", 'u', 8},     {"F6_E2M3", 'f', 6},     {"F6_E3M2", 'f', 6}, {"F4", 'f', 4},
        {"BOOL", 'b', 8},        {"C64", 'c', 64}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

bool sb_measure_stored(sb_stored_tensor *tensor) {
    bool overflows = false;
    uint64_t bits = 0;
    tensor->count = 1;
    for (size_t d = 0; d < tensor->rank; d++)
        overflows |= __builtin_mul_overflow(tensor->count, tensor->shape[d], &tensor->count);
    overflows |= __builtin_mul_overflow(tensor->count, tensor->type->bits, &bits);
    tensor->bytes = bits / 8;
    return !overflows && bits % 8 == 0;
}

int sb_compare_stored_names(const void *left, const void *right) {
    return strcmp(((const sb_stored_tensor *)left)->name, ((const sb_stored_tensor *)right)->name);
}

int sb_compare_stored_offsets(const void *left, const void *right) {
    const sb_stored_tensor *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? -1 : 1) : strcmp(a->name, b->name);
}

// Names point into the header's text, so their addresses give the order of equal ones.
static int compare_names_then_addresses(const void *left, const void *right) {
    const sb_stored_tensor *a = left, *b = right;
    const int order = strcmp(a->name, b->name);
    return order ? order : (a->name > b->name) - (a->name < b->name);
}

// Returns whether x is that kind of container, and holds only scalars of the other kind.
static bool holds_only(const sb_json *x, sb_json_kind container, sb_json_kind scalar) {
    bool ok = x->kind == container;
    for (size_t i = 1; ok && i < x->extent; i++)
        ok = x[i].kind == scalar;
    return ok;
}

// An entry is an object, whose unknown keys are ignored, or an array of exactly the three fields.
static bool find_fields(const sb_json *entry, const sb_json *fields[FIELDS]) {
    static const char *const keys[FIELDS] = {"dtype", "shape", "data_offsets"};
    const bool has_keys = entry->kind == SB_JSON_OBJECT;
    bool ok = has_keys || entry->count == FIELDS;
    const sb_json *at = entry + 1;
    for (size_t i = 0; ok && i < entry->count; i++, at += at->extent) {
        const char *key = has_keys ? at++->string : keys[i];
        for (int f = 0; f < FIELDS; f++) {
            if (strcmp(key, keys[f]) == 0) {
                ok = !fields[f];
                fields[f] = at;
            }
        }
    }
    return ok;
}

// Appends the tensor, and takes room for its shape from *sizes.
static sb_status read_tensor(sb_safetensors *header, const char *name, const sb_json *entry,
                             uint64_t **sizes) {
    const sb_json *fields[FIELDS] = {0};
    const bool has_fields = find_fields(entry, fields);
    const sb_json *dtype = fields[DTYPE], *shape = fields[SHAPE], *offsets = fields[OFFSETS];
    // The official reader takes {"F32": null} for "F32".
    if (dtype && dtype->kind == SB_JSON_OBJECT && dtype->count == 1 &&
        dtype[2].kind == SB_JSON_NULL)
        dtype++;
    if (!has_fields || !dtype || !shape || !offsets || dtype->kind != SB_JSON_STRING ||
        !holds_only(shape, SB_JSON_ARRAY, SB_JSON_UINT64) ||
        !holds_only(offsets, SB_JSON_ARRAY, SB_JSON_UINT64) || offsets->count != 2)
        return REFUSE(header, DAMAGED "\"%.100s\" needs one valid dtype, shape and data_offsets",
                      name);
    const sb_stored_type *type = sb_stored_type_named(dtype->string);
    if (!type)
        return REFUSE(header, "has the tensor \"%.100s\" of the unknown dtype \"%.40s\"", name,
                      dtype->string);
    // Offsets in the wrong order give a size that no shape has.
    const uint64_t begin = offsets[1].number, end = offsets[2].number;
    header->tensors[header->count++] =
        (sb_stored_tensor){.name = name,
                           .type = type,
                           .rank = shape->count,
                           .shape = *sizes,
                           .offset = begin,
                           .bytes = begin <= end ? end - begin : UINT64_MAX};
    for (size_t d = 1; d <= shape->count; d++)
        *(*sizes)++ = shape[d].number;
    return SB_OK;
}

static sb_status read_metadata(sb_safetensors *header, const sb_json *object) {
    if (header->metadata ||
        !(object->kind == SB_JSON_NULL || holds_only(object, SB_JSON_OBJECT, SB_JSON_STRING)))
        return REFUSE(header, DAMAGED SB_METADATA_KEY " must be one object of strings");
    if (!(header->metadata = calloc(object->count + 1, sizeof *header->metadata)))
        return SB_ERROR_MEMORY;
    for (const sb_json *key = object + 1; key < object + object->extent; key += 2)
        header->metadata[header->metadata_count++] =
            (sb_metadata_entry){.key = key[0].string, .value = key[1].string};
    return SB_OK;
}

static sb_status read_entries(sb_safetensors *header, const sb_json *root) {
    header->tensors = calloc(root->count + 1, sizeof *header->tensors);
    uint64_t *sizes = header->sizes = calloc(root->extent, sizeof *sizes);
    if (!header->tensors || !sizes)
        return SB_ERROR_MEMORY;
    for (const sb_json *key = root + 1; key < root + root->extent; key += 1 + key[1].extent)
        SB_TRY(strcmp(key->string, SB_METADATA_KEY) == 0
                   ? read_metadata(header, key + 1)
                   : read_tensor(header, key->string, key + 1, &sizes));
    return SB_OK;
}

static void keep_the_last_of_each_name(sb_safetensors *header) {
    sb_stored_tensor *tensors = header->tensors;
    qsort(tensors, header->count, sizeof *tensors, compare_names_then_addresses);
    size_t kept = 0;
    for (size_t i = 0; i < header->count; i++)
        if (i + 1 == header->count || strcmp(tensors[i].name, tensors[i + 1].name) != 0)
            tensors[kept++] = tensors[i];
    header->count = kept;
}

// Every byte of the data must belong to exactly one tensor.
static sb_status check_offsets(sb_safetensors *header, uint64_t data_bytes) {
    qsort(header->tensors, header->count, sizeof *header->tensors, sb_compare_stored_offsets);
    uint64_t end = 0;
    for (sb_stored_tensor *x = header->tensors; x < header->tensors + header->count; x++) {
        const uint64_t claimed = x->bytes;
        if (!sb_measure_stored(x) || x->bytes != claimed)
            return REFUSE(header, DAMAGED "the shape of \"%.100s\" does not fit its data_offsets",
                          x->name);
        if (x->offset > data_bytes || x->bytes > data_bytes - x->offset)
            return REFUSE(header, "is truncated or damaged: \"%.100s\" reaches past its end",
                          x->name);
        if (x->offset != end)
            return REFUSE(header, DAMAGED "\"%.100s\" %s", x->name,
                          x->offset < end ? "overlaps another tensor" : "follows a gap");
        end += x->bytes;
    }
    if (end != data_bytes)
        return REFUSE(header, "has %" PRIu64 " bytes after its last tensor", data_bytes - end);
    qsort(header->tensors, header->count, sizeof *header->tensors, sb_compare_stored_names);
    return SB_OK;
}

sb_status sb_safetensors_read(sb_safetensors *header, FILE *stream, uint64_t size,
                              sb_name_encoding encoding) {
    *header = (sb_safetensors){0};
    uint64_t length = 0;
    if (size < sizeof length || fread(&length, sizeof length, 1, stream) != 1)
        return REFUSE(header, "is not a safetensors file, or is truncated");
    if (length > MAX_HEADER_BYTES || length > size - sizeof length)
        return REFUSE(header,
                      "is truncated, or is not a safetensors file: it has %" PRIu64
                      " bytes, and claims a header of %" PRIu64 " (the limit is %d)",
                      size, length, MAX_HEADER_BYTES);
    header->data_start = sizeof length + length;
    if (!(header->strings = calloc(length + 1, 1)))
        return SB_ERROR_MEMORY;
    if (fread(header->strings, 1, length, stream) != length)
        return REFUSE(header, "cannot be read to the end of its header");
    if (encoding == SB_NAMES_IN_UTF8 && header->strings[sb_valid_utf8_length(header->strings)])
        return REFUSE(header, DAMAGED "it is not UTF-8");
    sb_json *root = NULL;
    sb_status status = sb_parse_json(&root, header->strings, length);
    if (status == SB_ERROR_FILE || (status == SB_OK && root->kind != SB_JSON_OBJECT))
        status = REFUSE(header, DAMAGED "it is not a valid JSON object");
    if (status == SB_OK)
        status = read_entries(header, root);
    free(root);
    SB_TRY(status);
    keep_the_last_of_each_name(header);
    return check_offsets(header, size - header->data_start);
}

void sb_safetensors_free(sb_safetensors *header) {
    free(header->tensors);
    free(header->metadata);
    free(header->strings);
    free(header->sizes);
}

const sb_stored_tensor *sb_safetensors_find(const sb_safetensors *header, const char *name) {
    return bsearch(&(sb_stored_tensor){.name = name}, header->tensors, header->count,
                   sizeof *header->tensors, sb_compare_stored_names);
}
