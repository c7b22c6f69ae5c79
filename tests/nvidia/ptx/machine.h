// Decoded instructions, and the state that they act on. Each instruction runs on a warp of 32
// work-items at once.
#pragma once

#include "ptx/ptx.h"
#include "support.h"

enum { WARP_SIZE = 32, MAX_OPERANDS = 6 };

typedef uint32_t lane_mask;
#define ALL_LANES UINT32_MAX
#define FOR_EACH_LANE(lane) for (size_t lane = 0; (lane) < WARP_SIZE; (lane)++)

// A register, a constant or a special register. The bits above a value's width are arbitrary, so
// whoever reads a slot narrows it.
typedef struct slot {
    _Alignas(64) uint64_t lane[WARP_SIZE];
} slot;

// The first slots. Those up to SLOT_LANE come in threes, for x, y and z.
enum {
    SLOT_ITEM = 0,
    SLOT_GROUP_SIZE = 3,
    SLOT_GROUP = 6,
    SLOT_GROUPS = 9,
    SLOT_FIRST_GROUP = 12,
    SLOT_FIRST_ITEM = 15,
    SLOT_LANE = 18,
    SPECIAL_SLOTS,
};

// Kinds of type, as flags.
enum {
    UNTYPED = 1,
    PREDICATE = 2,
    BITS = 4,
    UNSIGNED = 8,
    SIGNED = 16,
    FLOAT = 32,
    DOUBLE = 64,
    INTEGER = BITS | UNSIGNED | SIGNED,
    ANY_TYPE = PREDICATE | INTEGER | FLOAT | DOUBLE,
};

typedef struct type {
    unsigned kind, bits;
    uint64_t mask;
    uint64_t sign; // the sign bit of a signed integer, and zero for other types
} type;

// Extends a value of that type to 64 bits, with its sign if it has one.
static inline uint64_t widened(uint64_t value, type of) {
    return ((value & of.mask) ^ of.sign) - of.sign;
}

// An address holds the number of a region above the offset into it, which makes bounds exact. As on
// the GPU, addresses in shared memory are bare offsets until cvta makes them generic.
enum {
    REGION_NULL,
    REGION_SHARED,
    REGION_PRIVATE,
    REGION_CONSTANTS,
    REGION_VALUES,
    REGION_BUFFERS
};
enum { REGION_COUNT = REGION_BUFFERS + PTX_MAX_PARAMETERS, OFFSET_BITS = 48 };

static inline uint64_t address_in(size_t region_number, size_t offset) {
    return (uint64_t)region_number << OFFSET_BITS | offset;
}

typedef struct region {
    char *bytes;
    size_t size;
    size_t lane_stride; // zero except in private memory
    bool writable;
} region;

typedef enum flow {
    FLOW_NEXT,
    FLOW_BRANCH,
    FLOW_RETURN, // to the instruction whose number is the operand
    FLOW_EXIT,
    FLOW_BARRIER,
    FLOW_WHOLE_WARP, // runs once all lanes have come to it
} flow;

typedef struct warp warp;
typedef struct instruction instruction;
typedef void handler(warp *w, const instruction *in);

struct instruction {
    handler *run;
    flow flow;
    type type, result_type;     // the opcode's last type and its first, which differ in cvt
    int operands[MAX_OPERANDS]; // slots, in the order written, with vectors laid flat
    int operand_count;
    int guard; // the slot of a predicate, or NO_GUARD
    bool guard_negated, in_shared;
    uint64_t offset; // added to the operand that is an address
    int target, line;
};
enum { NO_GUARD = -1 };

// A row of the tables of instructions.
typedef struct opcode {
    const char *name;  // without types, state space, vector length or cache hint
    const char *shape; // a letter an operand: r register or constant, v vector, a address, l label
    handler *run;
    unsigned kinds; // that its types may have
    flow flow;
} opcode;

// Each ends with a row that has no name.
extern const opcode integer_opcodes[], float_opcodes[], memory_opcodes[], control_opcodes[];

typedef struct constant {
    int slot;
    uint64_t value;
} constant;

struct ptx_kernel {
    ptx_signature signature;
    instruction *code;
    int code_length, entry, slot_count;
    constant *constants;
    size_t constant_count;
    char *constant_memory;
    size_t constant_bytes, private_bytes, value_bytes;
    bool has_barrier;
};

// Lanes that are at the same instruction.
typedef struct path {
    int at;
    lane_mask lanes;
} path;

struct warp {
    const ptx_kernel *kernel;
    slot *slots;
    region regions[REGION_COUNT];
    lane_mask present; // all, except at the end of a group that is not whole warps
    lane_mask active;  // those that run the current instruction
    path paths[WARP_SIZE], waiting;
    int path_count;
};

static inline const uint64_t *operand(const warp *w, const instruction *in, int index) {
    return w->slots[in->operands[index]].lane;
}

// Writes the active lanes of an operand.
static inline void set_operand(warp *w, const instruction *in, int index, const slot *value) {
    slot *to = &w->slots[in->operands[index]];
    const uint64_t active = w->active;
    if (active == ALL_LANES) {
        FOR_EACH_LANE (lane)
            to->lane[lane] = value->lane[lane];
        return;
    }
    FOR_EACH_LANE (lane) {
        uint64_t taken = 0 - (active >> lane & 1);
        to->lane[lane] = (value->lane[lane] & taken) | (to->lane[lane] & ~taken);
    }
}

// Defines a handler by the result for one lane, from the sources a, b, c and d and their type t.
// Inactive lanes compute too, on arbitrary bits, so no operand may make a definition trap.
#define LANEWISE(name, expression)                                                                 \
    static void name(warp *w, const instruction *in) {                                             \
        const type t = in->type;                                                                   \
        const uint64_t *first = operand(w, in, 1), *second = operand(w, in, 2);                    \
        const uint64_t *third = operand(w, in, 3), *fourth = operand(w, in, 4);                    \
        slot result;                                                                               \
        FOR_EACH_LANE (lane) {                                                                     \
            const uint64_t a = first[lane], b = second[lane], c = third[lane], d = fourth[lane];   \
            (void)t, (void)a, (void)b, (void)c, (void)d;                                           \
            result.lane[lane] = (expression);                                                      \
        }                                                                                          \
        set_operand(w, in, 0, &result);                                                            \
    }

static inline bool has_lane(lane_mask lanes, size_t lane) {
    return lanes >> lane & 1;
}

// Ends the process, saying where.
_Noreturn void fault(const warp *w, const instruction *in, size_t lane, const char *what);
