#include "common/tensor_file.h"

static const element_type types[] = {
    {"F32", 'f', 4},         {"F64", 'f', 8},        {"F16", 'f', 2},
    {"BF16", 'f', 2},        {"F8_E4M3", 'f', 1},    {"F8_E5M2", 'f', 1},
    {"F8_E8M0", 'u', 1},     {"I8", 'i', 1},         {"I16", 'i', 2},
    {"I32", 'i', 4},         {"I64", 'i', 8},        {"U16", 'u', 2},
    {"U32", 'u', 4},         {"U64", 'u', 8},        {"U8", 'u', 1},
    {"BOOL", 'b', 1},        {"C64", 'c', 8},        {"F8_E4M3FNUZ", 'f', 1},
    {"F8_E5M2FNUZ", 'f', 1}, {"F6_E2M3", 'f', 1, 6}, {"F6_E3M2", 'f', 1, 6},
    {"F4", 'f', 1, 4}};

size_t element_bits(const element_type *type) {
    return type->packed_bits ? type->packed_bits : 8 * type->size;
}

const element_type *element_type_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

// NumPy has no float of a byte or less, and its float16 comes before bfloat16.
const element_type *element_type_of(char kind, size_t size) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].kind == kind && types[i].size == size && (size > 1 || types[i].name[0] != 'F'))
            return &types[i];
    return NULL;
}

bool count_elements(stored_tensor *tensor, size_t limit) {
    const size_t most = 8 * limit / element_bits(tensor->type);
    tensor->count = 1;
    for (int d = 0; d < tensor->rank; d++)
        tensor->count *= tensor->shape[d] != 0;
    for (int d = 0; d < tensor->rank && tensor->count > 0; d++) {
        if ((size_t)tensor->shape[d] > most / tensor->count)
            return false;
        tensor->count *= (size_t)tensor->shape[d];
    }
    return tensor->count <= most;
}

const stored_tensor *find_tensor(const tensor_file *file, const char *name) {
    for (size_t i = 0; i < file->count; i++)
        if (strcmp(file->tensors[i].name, name) == 0)
            return &file->tensors[i];
    return NULL;
}

const char *metadata_text(const tensor_file *file, const char *key) {
    return json_string_value(json_object_get(file->metadata, key));
}

void tensor_file_free(tensor_file *file) {
    free(file->tensors);
    json_decref(file->header);
    *file = (tensor_file){0};
}
