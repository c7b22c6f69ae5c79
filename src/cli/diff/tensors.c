// Compares safetensors and .npy files, bit for bit.
#include "cli/diff/diff.h"
#include "cli/files/tensor_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t bits_at(const stored_tensor *tensor, size_t i) {
    uint64_t bits = 0;
    memcpy(&bits, tensor->data + i * tensor->type->size, tensor->type->size);
    return bits;
}

// An unsigned number in the order of the values, in which neighbouring floats are 1 apart.
static uint64_t ordinal_of(const element_type *type, uint64_t bits) {
    uint64_t sign = (uint64_t)1 << (8 * type->size - 1);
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
    for (size_t i = 0; i < a->count; i++) {
        uint64_t x = ordinal_of(a->type, bits_at(a, i)), y = ordinal_of(a->type, bits_at(b, i)),
                 distance = x > y ? x - y : y - x;
        if (distance > 0 && count++ == 0)
            first = i;
        largest = distance > largest ? distance : largest;
    }
    if (count == 0)
        return true;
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

// Only a file that records its data and settings can tell the cause.
static void explain(const tensor_file parsed[2]) {
    const char *data[2] = {metadata_text(&parsed[0], "data"), metadata_text(&parsed[1], "data")};
    if (!metadata_text(&parsed[0], "setting.numerics") ||
        !metadata_text(&parsed[1], "setting.numerics") || !data[0] || !data[1]) {
        printf("cause: unknown, as the files do not record data and settings; traces do\n");
        return;
    }
    bool settings_differ =
        print_differing_values("setting", "setting.", parsed[0].metadata, parsed[1].metadata) > 0;
    print_cause(strcmp(data[0], data[1]) != 0, settings_differ);
}

static int compare(const tensor_file parsed[2], compared_file files[2]) {
    // The array of a .npy file has no name, so it stands against any single tensor.
    bool by_name = (parsed[0].header && parsed[1].header) || parsed[0].count != parsed[1].count;
    size_t different = 0, total = 0;
    for (int side = 0; side < 2; side++) {
        for (const stored_tensor *a = parsed[side].tensors;
             a < parsed[side].tensors + parsed[side].count; a++) {
            const stored_tensor *b =
                by_name ? find_tensor(&parsed[!side], a->name) : parsed[!side].tensors;
            if (!b)
                print_line(stdout, "%s: only in %s", a->name, files[side].name);
            different += !b || (side == 0 && !(compare_forms(a, b) && compare_elements(a, b)));
            total += !b || side == 0;
        }
    }
    if (different == 0) {
        print_differing_values("note, other metadata", "", parsed[0].metadata, parsed[1].metadata);
        printf("equal: %zu tensors\n", total);
        return EXIT_EQUAL;
    }
    printf("different: %zu of %zu tensors\n", different, total);
    explain(parsed);
    return EXIT_DIFFERENT;
}

int diff_tensor_files(compared_file files[2]) {
    tensor_file parsed[2] = {0};
    bool ok = true;
    for (int i = 0; i < 2 && ok; i++)
        ok = looks_like_npy(&files[i].contents)
                 ? parse_npy(&parsed[i], &files[i].contents, files[i].name)
                 : parse_safetensors(&parsed[i], &files[i].contents, files[i].name);
    int status = ok ? compare(parsed, files) : EXIT_COULD_NOT_RUN;
    tensor_file_free(&parsed[0]);
    tensor_file_free(&parsed[1]);
    return status;
}
