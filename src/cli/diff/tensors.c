// Compares tensors, bit for bit.
#include "cli/diff/diff.h"

#include <inttypes.h>

static uint64_t bits_at(const sb_stored_tensor *tensor, size_t i) {
    const size_t width = tensor->type->bits, first = i * width;
    uint64_t bits = 0;
    memcpy(&bits, tensor->data + first / 8, (first % 8 + width + 7) / 8);
    return bits >> (first % 8) & UINT64_MAX >> (64 - width);
}

// Returns an unsigned number in the order of the values, in which neighbouring floats differ by 1.
static uint64_t ordinal_of(const sb_stored_type *type, uint64_t bits) {
    uint64_t sign = (uint64_t)1 << (type->bits - 1);
    if (type->kind == 'f' && (bits & sign))
        return ~bits & (sign - 1);
    return type->kind == 'f' || type->kind == 'i' ? bits ^ sign : bits;
}

// Returns text such as "[1, 2]" for the caller to free: the shape, or the coordinates of *index.
static char *list_text(const sb_stored_tensor *tensor, const size_t *index) {
    buffer text = {0};
    buffer_printf(&text, "[");
    for (size_t d = 0, stride = tensor->count; d < tensor->rank; d++) {
        const size_t size = tensor->shape[d];
        buffer_printf(&text, "%s%zu", d ? ", " : "",
                      index ? *index / (stride /= size) % size : size);
    }
    buffer_printf(&text, "]");
    return text.bytes;
}

static bool compare_types_and_shapes(const sb_stored_tensor *a, const sb_stored_tensor *b) {
    char *shapes[2] = {list_text(a, NULL), list_text(b, NULL)};
    bool same = a->type == b->type && strcmp(shapes[0], shapes[1]) == 0;
    if (!same)
        print_line(stdout, "%s: %s %s against %s %s", a->name, a->type->name, shapes[0],
                   b->type->name, shapes[1]);
    free(shapes[0]);
    free(shapes[1]);
    return same;
}

static bool compare_elements(const sb_stored_tensor *a, const sb_stored_tensor *b) {
    size_t count = 0, first = 0;
    uint64_t largest = 0;
    if (memcmp(a->data, b->data, a->bytes) == 0)
        return true;
    for (size_t i = 0; i < a->count; i++) {
        uint64_t x = ordinal_of(a->type, bits_at(a, i)), y = ordinal_of(a->type, bits_at(b, i)),
                 distance = x > y ? x - y : y - x;
        if (distance > 0 && count++ == 0)
            first = i;
        largest = distance > largest ? distance : largest;
    }
    char *index = list_text(a, &first);
    char distance[64] = "";
    if (a->type->kind != 'c')
        snprintf(distance, sizeof distance, "; largest distance %" PRIu64 "%s", largest,
                 a->type->kind == 'f' ? " ULP" : "");
    int digits = 2 * (int)((a->type->bits + 7) / 8);
    print_line(stdout,
               "%s: %zu of %zu elements differ; first at index %zu = %s, 0x%0*" PRIx64
               " against 0x%0*" PRIx64 "%s",
               a->name, count, (size_t)a->count, first, index, digits, bits_at(a, first), digits,
               bits_at(b, first), distance);
    free(index);
    return false;
}

// Only a file that records its data and settings can tell the cause.
static void explain(json_t *a, json_t *b) {
    if (!text_member(a, "setting.numerics") || !text_member(b, "setting.numerics") ||
        !text_member(a, "data") || !text_member(b, "data"))
        printf("cause: unknown, as the files do not record data and settings; traces do\n");
    else
        print_cause(strcmp(text_member(a, "data"), text_member(b, "data")) != 0,
                    print_differing_values("setting", "setting.", a, b) > 0);
}

static const sb_stored_tensor *tensor_named(const tensor_set *set, const char *name) {
    const json_t *index = json_object_get(set->indices, name);
    return index ? ITEMS(set->tensors, sb_stored_tensor) + json_integer_value(index) : NULL;
}

tensor_counts compare_tensor_sets(const tensor_set sets[2]) {
    // The array of a .npy file has no name, so it is compared with any single tensor.
    bool by_name = (sets[0].has_names && sets[1].has_names) || sets[0].count != sets[1].count;
    tensor_counts counts = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sets[side].count; i++) {
            const sb_stored_tensor *a = ITEMS(sets[side].tensors, sb_stored_tensor) + i;
            const sb_stored_tensor *b = by_name ? tensor_named(&sets[!side], a->name)
                                                : ITEMS(sets[!side].tensors, sb_stored_tensor);
            if (!b)
                print_line(stdout, "%s: only in %s", a->name, sets[side].name);
            counts.different +=
                !b || (side == 0 && !(compare_types_and_shapes(a, b) && compare_elements(a, b)));
            counts.total += !b || side == 0;
        }
    }
    return counts;
}

static int compare(const tensor_set sets[2]) {
    const tensor_counts counts = compare_tensor_sets(sets);
    if (counts.different == 0) {
        print_differing_values("note, other metadata", "", sets[0].metadata, sets[1].metadata);
        printf("equal: %zu tensors\n", counts.total);
        return EXIT_EQUAL;
    }
    printf("different: %zu of %zu tensors\n", counts.different, counts.total);
    explain(sets[0].metadata, sets[1].metadata);
    return EXIT_DIFFERENT;
}

int diff_tensor_files(compared_file files[2]) {
    tensor_set sets[2] = {{.name = files[0].name}, {.name = files[1].name}};
    bool ok = tensor_set_add(&sets[0], &files[0]) && tensor_set_add(&sets[1], &files[1]);
    int status = ok ? compare(sets) : EXIT_COULD_NOT_RUN;
    tensor_set_free(&sets[0]);
    tensor_set_free(&sets[1]);
    return status;
}
