// Defines the instructions that touch memory. Each access is checked for bounds and alignment.
#include "ptx/machine.h"

#include <string.h>

typedef enum { READING, WRITING } access_kind;

static uint64_t generic_address(const instruction *in, uint64_t address) {
    return in->in_shared ? address_in(REGION_SHARED, (uint32_t)address) : address;
}

static inline char *locate(const warp *w, const instruction *in, size_t lane, uint64_t base,
                           size_t size, access_kind access) {
    uint64_t address = generic_address(in, base + in->offset);
    uint64_t number = address >> OFFSET_BITS, offset = address - address_in(number, 0);
    const region *within = &w->regions[number < REGION_COUNT ? number : REGION_NULL];
    if (offset + size > within->size)
        fault(w, in, lane, "an access out of bounds");
    if (offset & (size - 1))
        fault(w, in, lane, "a misaligned access");
    if (access == WRITING && !within->writable)
        fault(w, in, lane, "a write to read-only memory");
    return within->bytes + lane * within->lane_stride + offset;
}

// Lanes that all read one address, as they do for a kernel's arguments, need only one access.
static bool is_one_place(const instruction *in, const uint64_t *bases) {
    uint64_t differences = 0;
    FOR_EACH_LANE (lane)
        differences |= bases[lane] ^ bases[0];
    return !differences && generic_address(in, bases[0]) >> OFFSET_BITS != REGION_PRIVATE;
}

// The host is little-endian, like the GPU. Callers give a constant size, so that no copy is a call.
static inline __attribute__((always_inline)) void load_elements(warp *w, const instruction *in,
                                                                size_t size) {
    const size_t count = (size_t)in->operand_count - 1;
    const uint64_t *bases = operand(w, in, (int)count);
    const char *addresses[WARP_SIZE];
    const size_t leader = (size_t)__builtin_ctz(w->active);
    const char *leading = locate(w, in, leader, bases[leader], count * size, READING);
    const lane_mask others = is_one_place(in, bases) ? 0 : w->active;
    FOR_EACH_LANE (lane)
        addresses[lane] = leading;
    for (lane_mask rest = others; rest; rest &= rest - 1) {
        const size_t lane = (size_t)__builtin_ctz(rest);
        addresses[lane] = locate(w, in, lane, bases[lane], count * size, READING);
    }
    for (size_t i = 0; i < count; i++) {
        slot result;
        FOR_EACH_LANE (lane) {
            uint64_t value = 0;
            memcpy(&value, addresses[lane] + i * size, size);
            result.lane[lane] = widened(value, in->type);
        }
        set_operand(w, in, (int)i, &result);
    }
}

static inline __attribute__((always_inline)) void store_elements(warp *w, const instruction *in,
                                                                 size_t size) {
    const size_t count = (size_t)in->operand_count - 1;
    for (lane_mask rest = w->active; rest; rest &= rest - 1) {
        const size_t lane = (size_t)__builtin_ctz(rest);
        char *address = locate(w, in, lane, operand(w, in, 0)[lane], count * size, WRITING);
        for (size_t i = 0; i < count; i++)
            memcpy(address + i * size, &operand(w, in, 1 + (int)i)[lane], size);
    }
}

#define FOR_EACH_SIZE(name, elements)                                                              \
    static void name(warp *w, const instruction *in) {                                             \
        if (in->type.bits == 8)                                                                    \
            elements(w, in, 1);                                                                    \
        else if (in->type.bits == 16)                                                              \
            elements(w, in, 2);                                                                    \
        else if (in->type.bits == 32)                                                              \
            elements(w, in, 4);                                                                    \
        else                                                                                       \
            elements(w, in, 8);                                                                    \
    }

FOR_EACH_SIZE(load, load_elements)
FOR_EACH_SIZE(store, store_elements)

// Defines a handler by what it stores, from the old value, the sources b and c, and their type t.
// The decoder gives red, which returns nothing, a spare register as its first operand.
#define ATOMIC(name, expression)                                                                   \
    static void name(warp *w, const instruction *in) {                                             \
        const type t = in->type;                                                                   \
        slot result = {0};                                                                         \
        for (lane_mask rest = w->active; rest; rest &= rest - 1) {                                 \
            const size_t lane = (size_t)__builtin_ctz(rest);                                       \
            char *address = locate(w, in, lane, operand(w, in, 1)[lane], t.bits / 8, WRITING);     \
            memcpy(&result.lane[lane], address, t.bits / 8);                                       \
            const uint64_t old = result.lane[lane], b = operand(w, in, 2)[lane] & t.mask;          \
            const uint64_t c = operand(w, in, 3)[lane], stored = (expression);                     \
            (void)old, (void)c;                                                                    \
            memcpy(address, &stored, t.bits / 8);                                                  \
        }                                                                                          \
        set_operand(w, in, 0, &result);                                                            \
    }

ATOMIC(atomic_add, old + b)
ATOMIC(atomic_and, (old & b))
ATOMIC(atomic_or, old | b)
ATOMIC(atomic_xor, old ^ b)
ATOMIC(atomic_minimum, (old ^ t.sign) < (b ^ t.sign) ? old : b)
ATOMIC(atomic_maximum, (old ^ t.sign) < (b ^ t.sign) ? b : old)
ATOMIC(atomic_swap, b)
ATOMIC(atomic_compare_and_swap, old == b ? c : old)

static void to_generic(warp *w, const instruction *in) {
    slot result;
    FOR_EACH_LANE (lane)
        result.lane[lane] = generic_address(in, operand(w, in, 1)[lane]);
    set_operand(w, in, 0, &result);
}

static void from_generic(warp *w, const instruction *in) {
    slot result;
    FOR_EACH_LANE (lane)
        result.lane[lane] = operand(w, in, 1)[lane] - generic_address(in, 0);
    set_operand(w, in, 0, &result);
}

// Warps take turns, so every write is visible at once.
static void fence(warp *w, const instruction *in) {
    (void)w, (void)in;
}

const opcode memory_opcodes[] = {
    {"ld", "ra", load, INTEGER | FLOAT | DOUBLE},
    {"ld", "va", load, INTEGER | FLOAT | DOUBLE},
    {"st", "ar", store, INTEGER | FLOAT | DOUBLE},
    {"st", "av", store, INTEGER | FLOAT | DOUBLE},
    {"atom.add", "rar", atomic_add, INTEGER},
    {"atom.and", "rar", atomic_and, INTEGER},
    {"atom.or", "rar", atomic_or, INTEGER},
    {"atom.xor", "rar", atomic_xor, INTEGER},
    {"atom.min", "rar", atomic_minimum, INTEGER},
    {"atom.max", "rar", atomic_maximum, INTEGER},
    {"atom.exch", "rar", atomic_swap, INTEGER},
    {"atom.cas", "rarr", atomic_compare_and_swap, INTEGER},
    {"cvta", "rr", to_generic, INTEGER},
    {"cvta.to", "rr", from_generic, INTEGER},
    {"membar.cta", "", fence, UNTYPED},
    {"membar.gl", "", fence, UNTYPED},
    {NULL},
};
