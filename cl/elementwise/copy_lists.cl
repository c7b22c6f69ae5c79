// Copies many tensors of any types and strides, with their bits. Each is cut into chunks of words,
// and a group takes a chunk. The variant's CONVERTS says whether any entry has two types.
#define SCALAR_PROGRAM
#include "../args/copy.h"
#include "../lib/buffer_list.h"
#include "../lib/convert.h"

#define OFFSET_IN(side)                                                                            \
    ((side).offset + plane.outer * (side).strides[0] + plane.inner * (side).strides[1] +           \
     row.inner * (side).strides[2])

#define COPY_RUN(type)                                                                             \
    for (int k = 0; k < run; k++)                                                                  \
    ((global type *)to)[at + k * step] = ((global const type *)from)[source + k * source_step]

KERNEL copy_list(copy_list_args args, TENSOR(const long, entries), BUFFER_LIST) {
    global const copy_entry *entry = (global const copy_entry *)DATA(entries);
    const long chunk = group_index(args.plan);
    for (int count = args.entry_count; count > 1; count -= count / 2)
        entry += entry[count / 2].first_chunk <= chunk ? count / 2 : 0;
    global uchar *to = buffer_at(entry->to.buffer, BUFFER_LIST_NAMES);
    global const uchar *from = buffer_at(entry->from.buffer, BUFFER_LIST_NAMES);
    const long step = entry->to.strides[2], source_step = entry->from.strides[2];
    const long start = (chunk - entry->first_chunk) * args.chunk_length;
    const long end = smaller(start + args.chunk_length, (long)entry->count);
    const uint bytes = entry->word_bytes, to_type = entry->to.type, from_type = entry->from.type;
    // Neighbours on a GPU take neighbouring words, and a CPU's work-item takes a row at a time.
    for (long i = start + index_in_group(); i < end;) {
        const index_pair row = split_index(i, entry->inner);
        const index_pair plane = split_index(row.outer, entry->middle);
        const long at = OFFSET_IN(entry->to), source = OFFSET_IN(entry->from);
        const int run = SB_GPU ? 1 : (int)smaller(end - i, entry->inner - row.inner);
        if (CONVERTS && to_type != from_type)
            for (int k = 0; k < run; k++) {
                const ulong bits = load_bits(element_at(from, from_type, source + k * source_step));
                store_bits(element_at(to, to_type, at + k * step),
                           converted(bits, to_type, from_type));
            }
        else if (bytes & 16)
            COPY_RUN(uint4);
        else if (bytes & 8)
            COPY_RUN(ulong);
        else if (bytes & 4)
            COPY_RUN(uint);
        else if (bytes & 2)
            COPY_RUN(ushort);
        else
            COPY_RUN(uchar);
        i += SB_GPU ? GROUP_SIZE : run;
    }
}
