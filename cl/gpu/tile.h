// The tile of every matmul on a GPU. A group of GROUP_ROWS x GROUP_COLUMNS work-items computes
// A_LINES x B_LINES outputs, and each item holds ITEM_ROWS x ITEM_COLUMNS of them in registers. The
// variant gives ITEM_EDGE (4 or 8), TILE_DEPTH, A_ACCESS and B_ACCESS. Group and item are square,
// except in a group of 128: that has 8 x 16 items, and each of those has 8 rows.
//
// The operands pass through local memory in stages of TILE_DEPTH values of k. A line is a row of A
// or a column of B:
//
//     stage[buffer][operand][k][line]     with padding between the values of k: see K_START
//
// There are two buffers. While the items multiply from one, their loads for the next stage are in
// flight, and they then store those into the other, so a stage needs one barrier.
//
// An item's lines are one or two vec4s, half a tile apart. Eight neighbouring items then read
// 128 consecutive bytes of B and one vec4 of A, which no two banks share. With the padding, the
// same holds for the stores that transpose an operand which is dense along k.
#pragma once

#include "vec4.h"

#define GROUP_COLUMNS                                                                              \
    (GROUP_SIZE >= 128 ? 16 : GROUP_SIZE >= 64 ? 8 : GROUP_SIZE >= 16 ? 4 : GROUP_SIZE >= 4 ? 2 : 1)
#define GROUP_ROWS (GROUP_SIZE / GROUP_COLUMNS)
#define ITEM_ROWS (GROUP_SIZE == 128 ? 8 : ITEM_EDGE)
#define ITEM_COLUMNS ITEM_EDGE
#define A_LINES (ITEM_ROWS * GROUP_ROWS)
#define B_LINES (ITEM_COLUMNS * GROUP_COLUMNS)

// Neighbouring items load this many values of k from one line. The four vec4s of such a run
// start eight banks apart.
#define K_RUN (TILE_DEPTH < 16 ? 8 : 16)
#define K_START(k, lines) ((k) * ((lines) + 4) + (k) / 8 * 8)
#define A_VEC4S (K_START(TILE_DEPTH, A_LINES) / 4)
#define BUFFER_VEC4S (A_VEC4S + K_START(TILE_DEPTH, B_LINES) / 4)
#define STAGE_VEC4S (2 * BUFFER_VEC4S)
#define SHARE_OF(lines) ((lines)*TILE_DEPTH / GROUP_SIZE) // an item's elements of a stage

typedef struct {
    real part[ITEM_ROWS][ITEM_COLUMNS];
} tile;

// These give the item's position in its group. In a large group, 32 neighbours form 4 rows of 8.
INLINE int my_group_row(void) {
    uint me = index_in_group();
    return GROUP_COLUMNS == 16 ? me / 64 * 4 + me / 8 % 4 : me / GROUP_COLUMNS;
}
INLINE int my_group_column(void) {
    uint me = index_in_group();
    return GROUP_COLUMNS == 16 ? me / 32 % 2 * 8 + me % 8 : me % GROUP_COLUMNS;
}
// These give the row of the tile that is the item's row i, and the column that is its column i.
INLINE int my_tile_row(int i) {
    return 4 * (my_group_row() + i / 4 * GROUP_ROWS) + i % 4;
}
INLINE int my_tile_column(int i) {
    return 4 * (my_group_column() + i / 4 * GROUP_COLUMNS) + i % 4;
}

// A strip is `count` lines of an operand from `first` on. The lines lie `line` apart, and their
// values of k lie `step` apart. Within a stage, an offset must fit 32 bits.
typedef struct {
    elements first;
    int line, step, count;
    int along_k;                     // which way neighbours read, unless the access says it
    global const int *lines, *steps; // ACCESS_TABLES: offsets, in place of the two strides
} strip;

// An item loads this share of each stage. For vec4s, only every fourth k, offset and slot is used.
typedef struct {
    int k[SHARE_OF(B_LINES)], offset[SHARE_OF(B_LINES)], slot[SHARE_OF(B_LINES)];
    real value[SHARE_OF(B_LINES)];
} share;

INLINE int access_width(int access) {
    return access & ACCESS_VEC4S ? 4 : 1;
}

// Keeps a number in a register, which NVIDIA's compiler would compute anew in each iteration.
INLINE int in_register(int number) {
#ifdef SB_INLINE_PTX
    __asm__ volatile("" : "+r"(number));
#endif
    return number;
}

// These give the line, the k and the slot in local memory of element `number` of a stage.
INLINE int line_at(uint number, int lines, bool along_k) {
    return along_k ? number / K_RUN % lines : number % lines;
}
INLINE int k_at(uint number, int lines, bool along_k) {
    return along_k ? number % K_RUN + number / (K_RUN * lines) * K_RUN : number / lines;
}
INLINE int slot_at(uint number, int lines, bool along_k) {
    return K_START(k_at(number, lines, along_k), lines) + line_at(number, lines, along_k);
}

// Lines past the edge repeat the last one, so the loop over k never meets that edge. The item's
// number and the load's have no bit in common. Their positions therefore add up, and the compiler
// sees that the slots are a constant apart.
INLINE void plan_share(share *mine, strip x, int lines, int access) {
    const int width = access_width(access);
    const int direction = access & (ACCESS_ALONG_K | ACCESS_ALONG_LINES);
    const bool along_k = direction ? direction == ACCESS_ALONG_K : x.along_k;
    const uint own = (uint)index_in_group() % GROUP_SIZE * width;
    const int own_slot = in_register(slot_at(own, lines, along_k));
    UNROLL
    for (int i = 0; i < SHARE_OF(lines); i += width) {
        const uint load = i * GROUP_SIZE;
        const int line = line_at(own, lines, along_k) + line_at(load, lines, along_k);
        const int k = k_at(own, lines, along_k) + k_at(load, lines, along_k);
        const int source = v_smaller(line, x.count - (along_k ? 1 : width));
        mine->k[i] = k;
        mine->slot[i] = own_slot + slot_at(load, lines, along_k);
        mine->offset[i] =
            access & ACCESS_TABLES ? x.lines[source] : in_register(source * x.line + k * x.step);
    }
}

// Does what moved_by does in one instruction, where NVIDIA's compiler would take three or four.
INLINE elements moved_by_int(elements x, int count) {
#ifdef SB_INLINE_PTX
    __asm__("mad.wide.s32 %0, %1, %2, %0;" : "+l"(x.bytes) : "r"(count), "r"(x.are_halves ? 2 : 4));
    return x;
#else
    return moved_by(x, count);
#endif
}

// An item's loads share their value of k, or else their line, so that move comes first.
INLINE elements address_of(strip x, int offset, int k, int access) {
    if (!(access & ACCESS_TABLES))
        return moved_by(x.first, offset);
    return access & ACCESS_ALONG_K ? moved_by_int(moved_by_int(x.first, x.steps[k]), offset)
                                   : moved_by_int(moved_by_int(x.first, offset), x.steps[k]);
}

// Loads the stage at which x stands. Values of k from `depth` on are +0.
INLINE void fetch(share *mine, strip x, int lines, int access, int depth) {
    const int width = access_width(access);
    UNROLL
    for (int i = 0; i < SHARE_OF(lines); i += width) {
        vec4 q = {{V(0.0f), V(0.0f), V(0.0f), V(0.0f)}};
        if (depth == TILE_DEPTH || mine->k[i] < depth) {
            const elements from = address_of(x, mine->offset[i], mine->k[i], access);
            if (width == 4)
                q = load_aligned(from);
            else
                q.part[0] = load_element(from);
        }
        UNROLL
        for (int part = 0; part < width; part++)
            mine->value[i + part] = q.part[part];
    }
}

INLINE strip next_stage(strip x, int access) {
    if (access & ACCESS_TABLES)
        x.steps += TILE_DEPTH;
    else
        x.first = moved_by(x.first, TILE_DEPTH * x.step);
    return x;
}

INLINE void store_share(local real4 *operand, const share *mine, int lines, int access) {
    const int width = access_width(access);
    UNROLL
    for (int i = 0; i < SHARE_OF(lines); i += width) {
        local real *to = (local real *)operand + mine->slot[i];
        if (width == 4 && (access & ACCESS_ALONG_LINES)) {
            STORE_VECTOR(local, real, 4, to,
                         (real4)(mine->value[i], mine->value[i + 1], mine->value[i + 2],
                                 mine->value[i + 3]));
            continue;
        }
        UNROLL
        for (int part = 0; part < width; part++)
            to[K_START(part, lines)] = mine->value[i + part];
    }
}

INLINE void store_shares(local real4 *buffer, const share *from_a, const share *from_b) {
    store_share(buffer, from_a, A_LINES, A_ACCESS);
    store_share(buffer + A_VEC4S, from_b, B_LINES, B_ACCESS);
}

#define FOR_EACH_IN_TILE(i, j)                                                                     \
    UNROLL                                                                                         \
    for (int i = 0; i < ITEM_ROWS; i++)                                                            \
        UNROLL                                                                                     \
    for (int j = 0; j < ITEM_COLUMNS; j++)

// In an oblong group an item loads each fragment one value of k ahead, also across the barrier, so
// that it has work while it waits. Intel's GPUs lack the registers for that.
#define LOOK_AHEAD (GROUP_SIZE == 128 ? 1 : 0)

// A fragment is what an item needs of both operands for one value of k.
typedef struct {
    vec4 rows[ITEM_ROWS / 4], columns[ITEM_COLUMNS / 4];
} fragment;

INLINE void load_fragment(fragment *f, local const real4 *buffer, int row, int column, int k) {
    local const real4 *a = buffer + row, *b = buffer + A_VEC4S + column;
    UNROLL
    for (int q = 0; q < ITEM_ROWS / 4; q++)
        f->rows[q] = vec4_of(a[K_START(k, A_LINES) / 4 + q * GROUP_ROWS]);
    UNROLL
    for (int q = 0; q < ITEM_COLUMNS / 4; q++)
        f->columns[q] = vec4_of(b[K_START(k, B_LINES) / 4 + q * GROUP_COLUMNS]);
}

// The FMAs go down one column and up the next, so that each shares an operand with the one before.
// NVIDIA's cores then read fewer registers, which gains 3%.
INLINE void multiply_fragment(tile *sum, const fragment *f) {
    UNROLL
    for (int at = 0; at < ITEM_ROWS * ITEM_COLUMNS; at++) {
        const int j = at / ITEM_ROWS, i = j % 2 ? ITEM_ROWS - 1 - at % ITEM_ROWS : at % ITEM_ROWS;
        sum->part[i][j] =
            v_fma(f->rows[i / 4].part[i % 4], f->columns[j / 4].part[j % 4], sum->part[i][j]);
    }
}

// Rusticl crashes on a hint before a `do`. Its software floating point needs none.
#if SB_KIND == KIND_SOFT
#define BEFORE_DO(hint)
#else
#define BEFORE_DO(hint) hint
#endif

#if GROUP_SIZE == 128 && ITEM_EDGE == 8
// The total of the earlier blocks of k is used once a block, so this tile leaves it in private
// memory. Three of its groups then fit a compute unit of NVIDIA's, where otherwise two do.
#define DECLARE_TOTAL(name) real name[ITEM_ROWS * ITEM_COLUMNS] __attribute__((aligned(16)))

// Ends the block before k. After the last one, `sum` is the result.
INLINE void end_block(real *total, tile *sum, int k, int depth) {
    // This is zero. If a compiler could see that, it would move the total back into registers.
    total += 4 * (depth >> 31 & k);
    if (k > K_BLOCK) {
        FOR_EACH_IN_TILE (i, j)
            sum->part[i][j] = v_add(total[i * ITEM_COLUMNS + j], sum->part[i][j]);
    } else {
        FOR_EACH_IN_TILE (i, j)
            sum->part[i][j] = v_add(V(0.0f), sum->part[i][j]);
    }
    if (k < depth) {
        FOR_EACH_IN_TILE (i, j) {
            total[i * ITEM_COLUMNS + j] = sum->part[i][j];
            sum->part[i][j] = V(0.0f);
        }
    }
}
#define RESULT_OF(total, sum) (sum)
#else
#define DECLARE_TOTAL(name)                                                                        \
    tile name[1];                                                                                  \
    FOR_EACH_IN_TILE (i, j)                                                                        \
    name->part[i][j] = V(0.0f)

INLINE void end_block(tile *total, tile *sum, int k, int depth) {
    FOR_EACH_IN_TILE (i, j) {
        total->part[i][j] = v_add(total->part[i][j], sum->part[i][j]);
        sum->part[i][j] = V(0.0f);
    }
}
#define RESULT_OF(total, sum) (*(total))
#endif

// Returns the item's outputs, summed in matmul's order. Every item of the group calls this, and may
// use the stage after a barrier.
//
// The inner loop takes whole stages, up to the end of a block of the order. The outer one starts it
// with the first stage and with a last one that is partial. Each runs at least once.
INLINE tile tile_matmul(local real4 *stage, strip a, strip b, int depth) {
    DECLARE_TOTAL(total);
    tile sum;
    FOR_EACH_IN_TILE (i, j)
        sum.part[i][j] = V(0.0f);
    share from_a, from_b;
    plan_share(&from_a, a, A_LINES, A_ACCESS);
    plan_share(&from_b, b, B_LINES, B_ACCESS);
    const int row = in_register(my_group_row()), column = in_register(my_group_column());
    fragment f[2];
    int k = 0, buffer = 0;
    BEFORE_DO(IN_ORDER)
    do {
        if (k == 0 || depth - k < TILE_DEPTH) {
            fetch(&from_a, a, A_LINES, A_ACCESS, v_smaller(depth - k, TILE_DEPTH));
            fetch(&from_b, b, B_LINES, B_ACCESS, v_smaller(depth - k, TILE_DEPTH));
            // Others may still be loading a fragment from this buffer, and none from the other.
            buffer ^= BUFFER_VEC4S;
            store_shares(stage + buffer, &from_a, &from_b);
        }
        group_barrier(CLK_LOCAL_MEM_FENCE);
        if (LOOK_AHEAD)
            load_fragment(&f[0], stage + buffer, row, column, 0);
        bool has_whole_stage;
        BEFORE_DO(NO_UNROLL)
        do {
            k += TILE_DEPTH;
            a = next_stage(a, A_ACCESS);
            b = next_stage(b, B_ACCESS);
            has_whole_stage = k + TILE_DEPTH <= depth;
            if (has_whole_stage) {
                fetch(&from_a, a, A_LINES, A_ACCESS, TILE_DEPTH);
                fetch(&from_b, b, B_LINES, B_ACCESS, TILE_DEPTH);
            }
            UNROLL
            for (int step = LOOK_AHEAD; step < TILE_DEPTH; step++) {
                load_fragment(&f[step % 2], stage + buffer, row, column, step);
                multiply_fragment(&sum, &f[(step - LOOK_AHEAD) % 2]);
            }
            buffer ^= BUFFER_VEC4S;
            store_shares(stage + buffer, &from_a, &from_b);
            group_barrier(CLK_LOCAL_MEM_FENCE);
            if (LOOK_AHEAD) {
                load_fragment(&f[0], stage + buffer, row, column, 0);
                multiply_fragment(&sum, &f[1]);
            }
        } while (has_whole_stage & ((k & (K_BLOCK - 1)) != 0));
        if ((k & (K_BLOCK - 1)) == 0 || k >= depth)
            end_block(total, &sum, k, depth);
    } while (k < depth);
    return RESULT_OF(total, sum);
}
