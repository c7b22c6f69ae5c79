// Sorts a few thousand indices or addresses on a GPU in one launch, where a radix sort would take a
// dozen that leave it idle. A key's rank is the number of keys that come before it.
#define SCALAR_PROGRAM
#include "../args/indexing.h"
#include "../lib/memory.h"

#if SB_GPU

#if HAS_WIDE_KEYS
typedef ulong key_type;
#else
typedef uint key_type;
#endif
#define TEAM (GROUP_SIZE < ORDER_TEAM ? GROUP_SIZE : ORDER_TEAM)

// A team of neighbouring work-items takes one key, and each compares it with a part of the others.
KERNEL order_by_counting(order_args args, TENSOR(int, order), TENSOR(int, sorted),
                         TENSOR(const uchar, keys)) {
    local int counts[GROUP_SIZE];
    global const key_type *keys = (global const key_type *)keys_buffer + args.keys;
    const int n = (int)args.n, me = index_in_group(), part = me & (TEAM - 1);
    const int position = (int)((ulong)item_index(args.plan) / TEAM);
    const key_type key = keys[smaller(position, n - 1)];
    int count = 0;
    for (int i = part; i < n; i += TEAM)
        count += (keys[i] < key) | ((keys[i] == key) & (i < position));
    counts[me] = count;
    group_barrier(CLK_LOCAL_MEM_FENCE);
    if (part != 0 || position >= n)
        return;
    for (int i = 1; i < TEAM; i++)
        count += counts[me + i];
    DATA(order)[count] = position;
    if (PRESENT(sorted))
        DATA(sorted)[count] = (int)key;
}

#endif
