// Compares tensors, bit for bit.
#include "cli/diff/diff.h"

#include <inttypes.h>

static uint64_t bits_at(const stored_tensor *tensor, size_t i) {
    uint64_t bits = 0;
    const size_t width = tensor->type->packed_bits, first = i * width;
    if (width) {
        memcpy(&bits, tensor->data + first / 8, (first % 8 + width + 7) / 8);
        return bits >> (first % 8) & ((1U << width) - 1);
    }
    memcpy(&bits, tensor->data + i * tensor->type->size, tensor->type->size);
    return bits;
}

// An unsigned number in the order of the values, in which neighbouring floats are 1 apart.
static uint64_t ordinal_of(const element_type *type, uint64_t bits) {
    uint64_t sign = (uint64_t)1 << (element_bits(type) - 1);
    if (type->kind == 'f' && (bits & sign))
        return ~bits & (sign - 1);
    return type->kind == 'f' || type->kind == 'i' ? bits ^ sign : bits;
}

// "[1, 2]": the shape, or with `place` the index of that element. Free it.
static char *list_text(const stored_tensor *tensor, const size_t *place) {
    buffer text = {0};
    buffer_append(&text, "[", 1);
    size_t block = tensor->count;
    for (int d = 0; d < tensor->rank; d++) {
        size_t size = (size_t)tensor->shape[d];
        char *item =
            format_text("%s%zu", d ? ", " : "", place ? *place / (block /= size) % size : size);
        buffer_append(&text, item, strlen(item));
        free(item);
    }
    buffer_append(&text, "]", 1);
    return text.bytes;
}

static bool compare_forms(const stored_tensor *a, const stored_tensor *b) {
    char *shapes[2] = {list_text(a, NULL), list_text(b, NULL)};
    bool same = a->type == b->type && strcmp(shapes[0], shapes[1]) == 0;
    if (!same)
        print_line(stdout, "%s: %s %s against %s %s", a->name, a->type->name, shapes[0],
                   b->type->name, shapes[1]);
    free(shapes[0]);
    free(shapes[1]);
    return same;
}

static bool compare_elements(const stored_tensor *a, const stored_tensor *b) {
    size_t count = 0, first = 0;
    uint64_t largest = 0;
    if (memcmp(a->data, b->data, a->count * element_bits(a->type) / 8) == 0)
        return true;
    for (size_t i = 0; i < a->count; i++) {
        uint64_t x = ordinal_of(a->type, bits_at(a, i)), y = ordinal_of(a->type, bits_at(b, i)),
                 distance = x > y ? x - y : y - x;
        if (distance > 0 && count++ == 0)
            first = i;
        largest = distance > largest ? distance : largest;
    }
    char *index = list_text(a, &first);
    char *distance = a->type->kind == 'c' ? copy_text("", 0)
                                          : format_text("; largest distance %" PRIu64 "%s", largest,
                                                        a->type->kind == 'f' ? " ULP" : "");
    int digits = 2 * (int)a->type->size;
    print_line(stdout,
               "%s: %zu of %zu elements differ; first at index %zu = %s, 0x%0*" PRIx64
               " against 0x%0*" PRIx64 "%s",
               a->name, count, a->count, first, index, digits, bits_at(a, first), digits,
               bits_at(b, first), distance);
    free(index);
    free(distance);
    return false;
}

static const char *recorded(const tensor_set *set, const char *key) {
    return json_string_value(json_object_get(set->metadata, key));
}

// Only a file that records its data and settings can tell the cause.
static void explain(const tensor_set sets[2]) {
    const char *data[2] = {recorded(&sets[0], "data"), recorded(&sets[1], "data")};
    if (!recorded(&sets[0], "setting.numerics") || !recorded(&sets[1], "setting.numerics") ||
        !data[0] || !data[1]) {
        printf("cause: unknown, as the files do not record data and settings; traces do\n");
        return;
    }
    bool settings_differ =
        print_differing_values("setting", "setting.", sets[0].metadata, sets[1].metadata) > 0;
    print_cause(strcmp(data[0], data[1]) != 0, settings_differ);
}

static const stored_tensor *tensor_at(const tensor_set *set, size_t place) {
    return (const stored_tensor *)(const void *)set->tensors.bytes + place;
}

static const stored_tensor *tensor_named(const tensor_set *set, const char *name) {
    const json_t *place = json_object_get(set->places, name);
    return place ? tensor_at(set, (size_t)json_integer_value(place)) : NULL;
}

tensor_counts compare_tensor_sets(const tensor_set sets[2]) {
    // The array of a .npy file has no name, so it stands against any single tensor.
    bool by_name = (sets[0].has_names && sets[1].has_names) || sets[0].count != sets[1].count;
    tensor_counts counts = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sets[side].count; i++) {
            const stored_tensor *a = tensor_at(&sets[side], i);
            const stored_tensor *b =
                by_name ? tensor_named(&sets[!side], a->name) : tensor_at(&sets[!side], 0);
            if (!b)
                print_line(stdout, "%s: only in %s", a->name, sets[side].name);
            counts.different +=
                !b || (side == 0 && !(compare_forms(a, b) && compare_elements(a, b)));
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
    explain(sets);
    return EXIT_DIFFERENT;
}

int diff_tensor_files(compared_file files[2]) {
    tensor_set sets[2] = {{files[0].name}, {files[1].name}};
    bool ok = true;
    for (int i = 0; i < 2 && ok; i++)
        ok = ends_with(files[i].name, ".index.json") ? add_shards(&sets[i], &files[i])
                                                     : add_tensors(&sets[i], &files[i]);
    int status = ok ? compare(sets) : EXIT_COULD_NOT_RUN;
    tensor_set_free(&sets[0]);
    tensor_set_free(&sets[1]);
    return status;
}
