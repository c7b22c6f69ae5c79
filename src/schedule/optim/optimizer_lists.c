// Launches the kernels of cl/optim/optimizer.cl that take many tensors at once.
#include "schedule/optim/optimizer_lists.h"
#include "schedule/buffer_list.h"
#include "schedule/reduce/rows.h"

#include <stdlib.h>

enum {
    MAX_ENTRIES = 512,
    CHUNK_VECTORS = 1024, // of a work-item on a CPU
    ITEM_ELEMENTS = 16,   // of a work-item on a GPU
    ITERATIONS_PER_VECTOR = 8,
};

// A batch holds the entries of one launch. They have the same types, and lie in few enough buffers.
typedef struct batch {
    list_entry entries[MAX_ENTRIES];
    sb_buffer_list buffers;
    int entry_count;
    int64_t chunks;
    sb_tensor table;
    list_args args;
} batch;

static bool add_entry(batch *b, const sb_tensor_list *list, int i, int64_t chunk_length) {
    list_entry entry = {.first_chunk = b->chunks, .count = sb_element_count(list->operands[0][i])};
    for (int t = 0; t < list->operand_count; t++) {
        const sb_tensor *x = &list->operands[t][i];
        entry.offsets[t] = x->offset;
        entry.buffers[t] = sb_buffer_index(&b->buffers, x->buffer);
        if (entry.buffers[t] < 0 || x->dtype != list->operands[t][i - b->entry_count].dtype)
            return false;
    }
    b->entries[b->entry_count++] = entry;
    b->chunks += sb_blocks_of(entry.count, chunk_length);
    return true;
}

// Fills the batch from entry `first` on, uploads its table, and returns the task for it.
static sb_task prepare(sb_call *call, batch *b, sb_task task, const sb_tensor_list *list, int first,
                       int64_t chunk_length) {
    b->entry_count = b->buffers.count = 0;
    b->chunks = 0;
    for (int i = first; i < list->count && b->entry_count < MAX_ENTRIES; i++)
        if (!add_entry(b, list, i, chunk_length))
            break;
    int64_t words = b->entry_count * (int64_t)(sizeof(list_entry) / sizeof(int64_t));
    b->table = sb_table_on_device(call, b->entries, words);
    b->args = (list_args){
        .entries = {&b->table}, .entry_count = b->entry_count, .chunk_length = chunk_length};

    int halves = 0;
    for (int t = 0; t < list->operand_count; t++) {
        sb_dtype dtype = list->operands[t][first].dtype;
        halves |= sb_is_half(dtype) << t;
        task.variant.half_type = sb_is_half(dtype) ? (int)dtype : task.variant.half_type;
    }
    task.args = &b->args;
    return sb_with_define(sb_with_buffers(call, task, &b->buffers), "LIST_HALVES", halves);
}

void sb_update_list(sb_call *call, sb_task task, sb_tensor_list list, sb_tensor shared) {
    const sb_target *target = sb_target_of(call);
    int64_t length =
        target->gpu ? ITEM_ELEMENTS * target->group_size : CHUNK_VECTORS * target->lanes;
    batch b;
    for (int first = 0; first < list.count && sb_call_ok(call); first += b.entry_count) {
        const sb_task prepared = prepare(call, &b, task, &list, first, length);
        b.args.shared.tensor = &shared;
        int64_t vectors = length / target->lanes / sb_group_size(call, prepared);
        sb_launch(call, prepared,
                  (sb_range){.groups = b.chunks, .iterations = ITERATIONS_PER_VECTOR * vectors});
    }
}

// Writes one sum for each chunk into dense `sums`.
static void sum_chunks(sb_call *call, sb_tensor sums, sb_tensor_list list, sb_task task) {
    int64_t length = sb_row_chunk_length(call);
    batch b;
    for (int first = 0; first < list.count && sb_call_ok(call); first += b.entry_count) {
        const sb_task prepared = prepare(call, &b, task, &list, first, length);
        b.args.shared.tensor = &sums;
        sb_launch_chunks(call, prepared,
                         (sb_rows){.shape = {1, b.chunks * length, 1},
                                   .chunk_length = length,
                                   .needs_lanes_along = true});
        sums.offset += b.chunks;
    }
}

// Each pass leaves a shorter tensor for each, and all of those lie in one buffer.
void sb_run_squared_norms(sb_call *call, sb_tensor y, sb_tensor_list list) {
    sb_tensor *pieces = malloc(2 * (size_t)list.count * sizeof *pieces);
    if (!pieces)
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
    for (int pass = 0; pieces && sb_call_ok(call); pass++) {
        sb_tensor *next = pieces + (size_t)(pass % 2 * list.count);
        int64_t total = 0;
        for (int i = 0; i < list.count; i++) {
            int64_t chunks =
                sb_blocks_of(sb_element_count(list.operands[0][i]), sb_row_chunk_length(call));
            next[i] = sb_tensor_wrap(NULL, total, SB_FLOAT32, SB_SHAPE(chunks));
            total += chunks;
        }
        sb_tensor sums = total == list.count ? y : sb_scratch(call, SB_FLOAT32, SB_SHAPE(total));
        sum_chunks(call, sums, list,
                   sb_with_define((sb_task){{SB_KERNEL(sum_list)}}, "SQUARES", pass == 0));
        if (total == list.count)
            break;
        for (int i = 0; i < list.count; i++)
            next[i].buffer = sums.buffer;
        list.operands[0] = next;
    }
    free(pieces);
}
