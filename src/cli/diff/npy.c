// Parses NumPy's .npy format, versions 1 to 3: a Python dictionary as a header, and then the data.
#include "cli/diff/diff.h"

#include <ctype.h>
#include <errno.h>

enum { MAGIC_BYTES = 6, MAX_NPY_RANK = 64 };

typedef struct npy_layout {
    bool big_endian, column_major;
} npy_layout;

// Returns what follows the key, its closing quote and its colon, or "".
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + (*at != 0) + strspn(at + (*at != 0), ": ");
}

// A description such as '<f4' has a byte order, a kind and a size in bytes.
static const sb_stored_type *parse_type(const char *text) {
    if (strlen(text) < 5 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]) ||
        text[4] != text[0])
        return NULL;
    char name[8];
    snprintf(name, sizeof name, "%c%d", toupper((unsigned char)text[2]), 8 * (text[3] - '0'));
    const sb_stored_type *type = sb_stored_type_named(strcmp(name, "B8") == 0 ? "BOOL" : name);
    return type && type->kind == text[2] ? type : NULL;
}

static bool parse_shape(uint64_t *shape, size_t *rank, const char *text) {
    if (*text++ != '(')
        return false;
    errno = 0;
    while (*(text += strspn(text, " ")) != ')') {
        char *end = NULL;
        if (*rank == MAX_NPY_RANK || !isdigit((unsigned char)*text))
            return false;
        shape[(*rank)++] = strtoull(text, &end, 10);
        text = end + strspn(end, "L ,");
    }
    return errno == 0;
}

static void make_row_major_little_endian(const sb_stored_tensor *x, char *data, npy_layout layout) {
    const size_t size = x->type->bits / 8, part = x->type->kind == 'c' ? size / 2 : size;
    char *original = copy_text(data, x->bytes);
    for (size_t i = 0; i < x->count; i++) {
        // The last axis is the least significant in row-major order, and the most in column-major.
        size_t from = layout.column_major ? 0 : i, rest = i;
        for (size_t d = x->rank; d-- > 0 && layout.column_major; rest /= x->shape[d])
            from = from * x->shape[d] + rest % x->shape[d];
        for (size_t b = 0; b < size; b++)
            data[i * size + b] = original[from * size + (layout.big_endian ? b ^ (part - 1) : b)];
    }
    free(original);
}

bool parse_npy(compared_file *file) {
    const buffer *contents = &file->contents;
    const int version = contents->size > MAGIC_BYTES ? contents->bytes[MAGIC_BYTES] : 1;
    if (version < 1 || version > 3)
        return fail("%s is not a .npy file of version 1, 2 or 3", file->name);
    const size_t start = version == 1 ? 10 : 12;
    uint32_t length = 0;
    if (contents->size >= start)
        memcpy(&length, contents->bytes + 8, start - 8);
    if (contents->size < start || length > contents->size - start)
        return fail("%s is truncated inside its header", file->name);

    char *header = copy_text(contents->bytes + start, length),
         *data = contents->bytes + start + length;
    uint64_t *shape = allocate(MAX_NPY_RANK, sizeof *shape);
    sb_stored_tensor *x = allocate(1, sizeof *x);
    file->parsed.header =
        (sb_safetensors){.tensors = x, .count = 1, .strings = header, .sizes = shape};
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    *x =
        (sb_stored_tensor){.name = "array", .type = parse_type(type), .shape = shape, .data = data};
    if (!x->type)
        return fail("%s holds something other than floats, integers or booleans of up to 64 bits",
                    file->name);
    const npy_layout layout = {.big_endian = type[1] == '>',
                               .column_major = strncmp(order, "True", 4) == 0};
    if (!(layout.column_major || strncmp(order, "False", 5) == 0) ||
        !parse_shape(shape, &x->rank, value_of(header, "shape")))
        return fail("%s has a damaged header", file->name);
    const size_t available = contents->size - start - length;
    if (!sb_measure_stored(x) || x->bytes > available)
        return fail("%s is truncated: its shape needs more than the %zu bytes of data that it has",
                    file->name, available);
    if (x->bytes != available)
        return fail("%s has more data than its shape needs: it is damaged, or holds several arrays",
                    file->name);
    if (layout.big_endian || layout.column_major)
        make_row_major_little_endian(x, data, layout);
    return true;
}
