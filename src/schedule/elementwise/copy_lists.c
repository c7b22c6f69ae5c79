// Describes copies to cl/elementwise/copy_lists.cl, and launches it.
#include "schedule/elementwise/copy_lists.h"
#include "schedule/elementwise/copy.h"

#include <stdlib.h>

enum {
    FEWEST_COPIES = 4, // that are worth the upload of a table
    WIDEST_WORD = 16,  // in bytes
    GPU_ITEM_WORDS = 4,
    // A CPU launches cheaply, so a copy of more elements takes the kernel that has vectors.
    CPU_CHUNK = 2048,
    CPU_MOST_CONVERTED = 64,
    // On a GPU, a transposing copy of more elements takes the kernel that moves squares.
    GPU_MOST_TRANSPOSED = 1 << 20,
    ITERATIONS_PER_WORD = 4,
    SEARCH_ITERATIONS = 10,
};

static int64_t chunk_length(const sb_call *call) {
    const sb_target *target = sb_target_of(call);
    return target->gpu ? GPU_ITEM_WORDS * target->group_size : CPU_CHUNK;
}

// Merges the axes that lie side by side in both tensors. Returns false if too many remain.
static bool describe(copy_entry *entry, const sb_tensor *y, const sb_tensor *x) {
    int64_t sizes[COPY_AXES] = {1, 1, 1};
    int axis = COPY_AXES;
    for (int d = y->rank - 1; d >= 0; d--) {
        if (y->shape[d] == 1)
            continue;
        const bool continues = axis < COPY_AXES &&
                               y->strides[d] == entry->to.strides[axis] * sizes[axis] &&
                               x->strides[d] == entry->from.strides[axis] * sizes[axis];
        if (!continues) {
            if (axis-- == 0)
                return false;
            entry->to.strides[axis] = y->strides[d];
            entry->from.strides[axis] = x->strides[d];
        }
        sizes[axis] *= y->shape[d];
    }
    entry->middle = (uint32_t)sizes[1];
    entry->inner = (uint32_t)sizes[2];
    return true;
}

static bool has_pairs(const copy_side *side) {
    return side->strides[2] == 1 && (side->offset | side->strides[0] | side->strides[1]) % 2 == 0;
}

static void halve(copy_side *side) {
    side->offset /= 2;
    side->strides[0] /= 2;
    side->strides[1] /= 2;
}

// Joins neighbouring words for as long as all pairs are aligned.
static void widen(copy_entry *entry) {
    while (entry->word_bytes < WIDEST_WORD && entry->inner % 2 == 0 && has_pairs(&entry->to) &&
           has_pairs(&entry->from)) {
        halve(&entry->to);
        halve(&entry->from);
        entry->inner /= 2;
        entry->count /= 2;
        entry->word_bytes *= 2;
    }
}

// Orders the axes of both as those of y lie in memory, so that more of them merge.
static void order_axes(sb_tensor *y, sb_tensor *x) {
    for (int next = 1; next < y->rank; next++)
        for (int d = next; d > 0 && llabs(y->strides[d - 1]) < llabs(y->strides[d]); d--) {
            *y = sb_transpose(*y, d - 1, d);
            *x = sb_transpose(*x, d - 1, d);
        }
}

static int64_t most_elements(const sb_call *call, const copy_entry *entry) {
    if (!sb_target_of(call)->gpu)
        return entry->to.type == entry->from.type ? CPU_CHUNK : CPU_MOST_CONVERTED;
    return llabs(entry->from.strides[2]) > 1 ? GPU_MOST_TRANSPOSED : INT32_MAX;
}

static void empty(sb_copies *copies) {
    copies->count = copies->buffers.count = 0;
    copies->chunks = 0;
    copies->converts = false;
}

void sb_begin_copies(sb_copies *copies, int count) {
    copies->are_few = count < FEWEST_COPIES;
    empty(copies);
}

void sb_add_copy(sb_call *call, sb_copies *copies, sb_tensor y, sb_tensor x) {
    const int64_t elements = sb_element_count(y);
    if (!sb_call_ok(call) || elements == 0)
        return;
    const bool converts = y.dtype != x.dtype;
    copy_entry entry = {.to = {.offset = y.offset, .type = y.dtype},
                        .from = {.offset = x.offset, .type = x.dtype},
                        .count = (uint32_t)elements,
                        .word_bytes = (uint32_t)sb_element_size(y.dtype)};
    if (!copies->are_few)
        order_axes(&y, &x);
    if (copies->are_few || !describe(&entry, &y, &x) || elements > most_elements(call, &entry)) {
        (converts ? sb_run_cast : sb_run_copy)(call, y, x);
        return;
    }
    if (!converts && !call->meets_host_memory)
        widen(&entry);
    if (copies->count == SB_COPIES_A_LAUNCH || copies->buffers.count + 2 > LIST_BUFFERS)
        sb_finish_copies(call, copies);
    entry.to.buffer = (uint32_t)sb_buffer_index(&copies->buffers, y.buffer);
    entry.from.buffer = (uint32_t)sb_buffer_index(&copies->buffers, x.buffer);
    copies->converts |= converts;
    entry.first_chunk = copies->chunks;
    copies->chunks += sb_blocks_of(entry.count, chunk_length(call));
    copies->entries[copies->count++] = entry;
}

void sb_finish_copies(sb_call *call, sb_copies *copies) {
    if (copies->count == 0 || !sb_call_ok(call))
        return;
    const int64_t length = chunk_length(call);
    const sb_tensor table = sb_table_on_device(
        call, copies->entries, copies->count * (int64_t)(sizeof(copy_entry) / sizeof(int64_t)));
    sb_task task = SB_TASK(copy_list, .entries = {&table}, .entry_count = copies->count,
                           .chunk_length = (int32_t)length);
    task =
        sb_with_buffers(call, sb_with_define(task, "CONVERTS", copies->converts), &copies->buffers);
    const int64_t words = sb_blocks_of(length, sb_group_size(call, task));
    sb_launch(call, task,
              (sb_range){.groups = copies->chunks,
                         .iterations = SEARCH_ITERATIONS + ITERATIONS_PER_WORD * words});
    empty(copies);
}
