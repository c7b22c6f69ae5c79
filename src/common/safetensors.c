// The safetensors format: the header's length in 8 little-endian bytes, a JSON header, the data.
#include "common/tensor_file.h"

#define METADATA_KEY "__metadata__"
enum { LENGTH_BYTES = 8, MAX_TENSORS = 100000 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files and digests are little-endian");

bool looks_like_safetensors(const buffer *contents) {
    if (contents->size <= LENGTH_BYTES)
        return false;
    // A text file has no zero where the length's top byte would be.
    const unsigned char top = (unsigned char)contents->bytes[LENGTH_BYTES - 1];
    const char first = contents->bytes[LENGTH_BYTES];
    if (first == '{')
        return top == 0 || top > 0x7e;
    return first && strchr(" \t\r\n", first) && memcmp(contents->bytes + 4, "\0\0\0", 4) == 0;
}

// Strings end at a zero here, so that character becomes the symbol for it, U+2400.
static json_t *parse_header(const char *bytes, size_t length, json_error_t *error) {
    char *text = copy_text(bytes, length);
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (strncmp(at, "\\u0000", 6) == 0) {
            at[2] = '2';
            at[3] = '4';
        }
    }
    json_t *header = json_loadb(text, length, JSON_REJECT_DUPLICATES, error);
    free(text);
    return header;
}

static const char *parse_entry(stored_tensor *tensor, json_t *entry, const char *data,
                               size_t data_size) {
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0, end = 0;
    if (json_unpack(entry, "{ss so s[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end) != 0 ||
        !json_is_array(shape))
        return "lacks a dtype, a shape or data_offsets";
    if (!(tensor->type = element_type_named(type)))
        return "has a dtype that samebits does not know";
    if (json_array_size(shape) > MAX_STORED_RANK)
        return "has more than 64 dimensions";
    for (; (size_t)tensor->rank < json_array_size(shape); tensor->rank++) {
        const json_t *size = json_array_get(shape, (size_t)tensor->rank);
        if (!json_is_integer(size) || (tensor->shape[tensor->rank] = json_integer_value(size)) < 0)
            return "has a size that is not a whole number";
    }
    if (begin < 0 || end < begin || (uint64_t)end > data_size)
        return "reaches past the end of the file, which is truncated or damaged";
    if (!count_elements(tensor, data_size) ||
        tensor->count * element_bits(tensor->type) != 8 * (size_t)(end - begin))
        return "has a shape that does not fit its data_offsets";
    tensor->data = data + begin;
    return NULL;
}

static int by_place(const void *left, const void *right) {
    const stored_tensor *a = left, *b = right;
    if (a->data != b->data)
        return a->data < b->data ? -1 : 1;
    return a->count != b->count ? (a->count < b->count ? -1 : 1) : strcmp(a->name, b->name);
}

bool parse_safetensors(tensor_file *file, const buffer *contents, const char *name) {
    *file = (tensor_file){0};
    uint64_t length = 0;
    if (!looks_like_safetensors(contents))
        return fail("%s is not a safetensors file", name);
    memcpy(&length, contents->bytes, LENGTH_BYTES);
    if (length > MAX_HEADER_BYTES || length > contents->size - LENGTH_BYTES)
        return fail("%s is truncated or damaged: it has %zu bytes, and claims a header of %llu "
                    "(the limit is %d)",
                    name, contents->size, (unsigned long long)length, MAX_HEADER_BYTES);
    json_error_t error;
    if (!(file->header = parse_header(contents->bytes + LENGTH_BYTES, length, &error)))
        return fail("%s has a header that is not valid JSON: %s", name, error.text);
    if (!json_is_object(file->header))
        return fail("%s has a header that is not a JSON object", name);
    if (json_object_size(file->header) > MAX_TENSORS)
        return fail("%s has more than the limit of %d tensors", name, MAX_TENSORS);

    const char *data = contents->bytes + LENGTH_BYTES + length,
               *end = contents->bytes + contents->size, *key = NULL;
    json_t *entry = NULL;
    file->tensors = allocate(json_object_size(file->header), sizeof *file->tensors);
    json_object_foreach (file->header, key, entry) {
        if (strcmp(key, METADATA_KEY) == 0) {
            file->metadata = entry;
            continue;
        }
        file->tensors[file->count].name = key;
        const char *flaw =
            parse_entry(&file->tensors[file->count++], entry, data, (size_t)(end - data));
        if (flaw)
            return fail("%s: the tensor \"%s\" %s", name, key, flaw);
    }
    qsort(file->tensors, file->count, sizeof *file->tensors, by_place);
    for (size_t i = 0; i < file->count && data; i++)
        data = file->tensors[i].data == data
                   ? data + file->tensors[i].count * element_bits(file->tensors[i].type) / 8
                   : NULL;
    return data == end ||
           fail("%s is damaged: its tensors overlap, or do not cover its data", name);
}

safetensors_writer safetensors_begin(json_t *metadata) {
    return (safetensors_writer){.header = checked(json_pack("{so}", METADATA_KEY, metadata))};
}

void *safetensors_add(safetensors_writer *writer, const char *name, int rank, const int64_t *shape,
                      size_t *bytes) {
    return safetensors_add_typed(writer, name, element_type_named("F32"), rank, shape, bytes);
}

void *safetensors_add_typed(safetensors_writer *writer, const char *name, const element_type *type,
                            int rank, const int64_t *shape, size_t *bytes) {
    json_t *sizes = checked(json_array());
    *bytes = type->size;
    for (int d = 0; d < rank; d++) {
        json_array_append_new(sizes, json_integer(shape[d]));
        *bytes *= (size_t)shape[d];
    }
    json_int_t begin = (json_int_t)writer->data.size;
    json_object_set_new(writer->header, name,
                        checked(json_pack("{ss so s[II]}", "dtype", type->name, "shape", sizes,
                                          "data_offsets", begin, begin + (json_int_t)*bytes)));
    return buffer_append(&writer->data, NULL, *bytes);
}

buffer safetensors_end(safetensors_writer *writer) {
    char *header = checked(json_dumps(writer->header, JSON_COMPACT | JSON_SORT_KEYS));
    // Spaces after the header align the data.
    uint64_t length = (strlen(header) + 7) / 8 * 8;
    buffer contents = {0};
    buffer_append(&contents, &length, LENGTH_BYTES);
    buffer_append(&contents, header, strlen(header));
    buffer_append(&contents, "       ", length - strlen(header));
    buffer_append(&contents, writer->data.bytes, writer->data.size);
    free(header);
    json_decref(writer->header);
    buffer_free(&writer->data);
    return contents;
}
