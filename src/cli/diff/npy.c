// NumPy's .npy format, versions 1 to 3: a header that is a Python dictionary, then the data.
#include "common/tensor_file.h"

#include <errno.h>

enum { MAGIC_BYTES = 6 };

bool looks_like_npy(const buffer *contents) {
    return contents->size >= MAGIC_BYTES && memcmp(contents->bytes, "\x93NUMPY", MAGIC_BYTES) == 0;
}

// What follows the key and its colon, or "".
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + (*at != 0) + strspn(at + (*at != 0), ": ");
}

static bool parse_shape(stored_tensor *tensor, const char *text) {
    if (*text++ != '(')
        return false;
    while (*(text += strspn(text, " ")) != ')') {
        char *end = NULL;
        errno = 0;
        if (tensor->rank == MAX_STORED_RANK || *text < '0' || *text > '9')
            return false;
        tensor->shape[tensor->rank++] = strtoll(text, &end, 10);
        if (errno != 0)
            return false;
        text = end + strspn(end, "L ,");
    }
    return true;
}

typedef struct npy_layout {
    bool big_endian, column_major;
} npy_layout;

static const char *parse_header(stored_tensor *tensor, npy_layout *layout, const char *header) {
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    bool is_simple =
        strlen(type) > 4 && strchr("'\"", type[0]) && strchr("<>|=", type[1]) && type[4] == type[0];
    if (!is_simple || !(tensor->type = element_type_of(type[2], (size_t)(type[3] - '0'))))
        return "holds something other than floats, integers or booleans of up to 64 bits";
    *layout = (npy_layout){type[1] == '>', strncmp(order, "True", 4) == 0};
    if (!(layout->column_major || strncmp(order, "False", 5) == 0) ||
        !parse_shape(tensor, value_of(header, "shape")))
        return "has a damaged header";
    return NULL;
}

static void make_row_major_little_endian(const stored_tensor *tensor, char *data,
                                         npy_layout layout) {
    size_t size = tensor->type->size, part = tensor->type->kind == 'c' ? size / 2 : size;
    char *original = copy_text(data, tensor->count * size);
    for (size_t i = 0; i < tensor->count; i++) {
        // The last index of a row-major place is the most significant of a column-major one.
        size_t from = layout.column_major ? 0 : i, rest = i;
        for (int d = tensor->rank - 1; d >= 0 && layout.column_major;
             rest /= (size_t)tensor->shape[d--])
            from = from * (size_t)tensor->shape[d] + rest % (size_t)tensor->shape[d];
        for (size_t b = 0; b < size; b++)
            data[i * size + b] = original[from * size + (layout.big_endian ? b ^ (part - 1) : b)];
    }
    free(original);
}

bool parse_npy(tensor_file *file, buffer *contents, const char *name) {
    *file = (tensor_file){allocate(1, sizeof(stored_tensor)), 1};
    int version = contents->size > MAGIC_BYTES ? contents->bytes[MAGIC_BYTES] : 1;
    if (!looks_like_npy(contents) || version < 1 || version > 3)
        return fail("%s is not a .npy file of version 1, 2 or 3", name);
    size_t start = version == 1 ? 10 : 12;
    uint32_t length = 0;
    if (contents->size >= start)
        memcpy(&length, contents->bytes + 8, start - 8);
    if (contents->size < start || length > contents->size - start)
        return fail("%s is truncated inside its header", name);

    stored_tensor *tensor = file->tensors;
    npy_layout layout = {0};
    char *header = copy_text(contents->bytes + start, length),
         *data = contents->bytes + start + length;
    const char *flaw = parse_header(tensor, &layout, header);
    free(header);
    size_t available = contents->size - start - length;
    if (flaw)
        return fail("%s %s", name, flaw);
    if (!count_elements(tensor, available))
        return fail("%s is truncated: its shape needs more than the %zu bytes of data that it has",
                    name, available);
    if (tensor->count * tensor->type->size != available)
        return fail("%s has more data than its shape needs: it is damaged, or holds several arrays",
                    name);
    if (layout.big_endian || layout.column_major)
        make_row_major_little_endian(tensor, data, layout);
    tensor->name = "array";
    tensor->data = data;
    return true;
}
