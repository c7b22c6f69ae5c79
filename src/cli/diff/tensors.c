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

// Takes over the values and the detail, and returns the verdict's entry.
static json_t *report_tensor(const sb_stored_tensor *tensor, json_t *values, json_t *detail) {
    verdict_line("%s: %s", tensor->name, json_string_value(detail));
    return verdict_difference("tensor", tensor->name, values, detail);
}

// This and compare_elements return the verdict's entry for a difference, or NULL.
static json_t *compare_types_and_shapes(const sb_stored_tensor *a, const sb_stored_tensor *b) {
    char *shapes[2] = {list_text(a, NULL), list_text(b, NULL)};
    json_t *entry = NULL;
    if (a->type != b->type || strcmp(shapes[0], shapes[1]) != 0)
        entry = report_tensor(
            a, NULL,
            shown("%s %s against %s %s", a->type->name, shapes[0], b->type->name, shapes[1]));
    free(shapes[0]);
    free(shapes[1]);
    return entry;
}

static json_t *compare_elements(const sb_stored_tensor *a, const sb_stored_tensor *b) {
    size_t count = 0, first = 0;
    uint64_t largest = 0;
    if (memcmp(a->data, b->data, a->bytes) == 0)
        return NULL;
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
    char bits[2][24];
    snprintf(bits[0], sizeof bits[0], "0x%0*" PRIx64, digits, bits_at(a, first));
    snprintf(bits[1], sizeof bits[1], "0x%0*" PRIx64, digits, bits_at(b, first));
    json_t *entry =
        report_tensor(a, shown_pair(bits[0], bits[1]),
                      shown("%zu of %zu elements differ; first at index %zu = %s, %s against %s%s",
                            count, (size_t)a->count, first, index, bits[0], bits[1], distance));
    json_object_update_new(entry, json_pack("{sI sI sI}", "elements", (json_int_t)a->count,
                                            "differing_elements", (json_int_t)count, "first_index",
                                            (json_int_t)first));
    free(index);
    return entry;
}

// Only a file that records its data and settings can tell the cause.
static void explain(json_t *a, json_t *b) {
    if (!text_member(a, "setting.numerics") || !text_member(b, "setting.numerics") ||
        !text_member(a, "data") || !text_member(b, "data"))
        verdict_cause("unknown, as the files do not record data and settings; traces do", NULL);
    else
        report_cause(strcmp(text_member(a, "data"), text_member(b, "data")) != 0,
                     report_values((value_group){"settings", "setting", "setting."}, a, b) > 0);
}

static const sb_stored_tensor *tensor_named(const tensor_set *set, const char *name) {
    const json_t *index = json_object_get(set->indices, name);
    return index ? ITEMS(set->tensors, sb_stored_tensor) + json_integer_value(index) : NULL;
}

static json_t *compare_tensors(const sb_stored_tensor *a, const sb_stored_tensor *b) {
    json_t *entry = compare_types_and_shapes(a, b);
    return entry ? entry : compare_elements(a, b);
}

tensor_counts compare_tensor_sets(const tensor_set sets[2], const char *file) {
    // The array of a .npy file has no name, so it is compared with any single tensor.
    bool by_name = (sets[0].has_names && sets[1].has_names) || sets[0].count != sets[1].count;
    tensor_counts counts = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < sets[side].count; i++) {
            const sb_stored_tensor *a = ITEMS(sets[side].tensors, sb_stored_tensor) + i;
            const sb_stored_tensor *b = by_name ? tensor_named(&sets[!side], a->name)
                                                : ITEMS(sets[!side].tensors, sb_stored_tensor);
            if (b && side == 1)
                continue; // This pair was compared from the other side.
            json_t *entry = b ? compare_tensors(a, b)
                              : report_tensor(a, NULL, shown("only in %s", sets[side].name));
            if (entry && file)
                json_object_set_new(entry, "file", shown("%s", file));
            counts.different += entry != NULL;
            counts.total++;
        }
    }
    return counts;
}

static int compare(const tensor_set sets[2]) {
    const tensor_counts counts = compare_tensor_sets(sets, NULL);
    if (counts.different == 0) {
        report_values((value_group){"metadata", "note, other metadata", ""}, sets[0].metadata,
                      sets[1].metadata);
        verdict_line("equal: %zu tensors", counts.total);
        verdict_set("headline", shown("The files are equal"));
        return EXIT_EQUAL;
    }
    verdict_line("different: %zu of %zu tensors", counts.different, counts.total);
    verdict_set("headline",
                shown("The files differ in %zu of %zu tensors", counts.different, counts.total));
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
