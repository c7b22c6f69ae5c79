// Runs a warp. Where its lanes part, the path that is earliest in the code goes first, so that they
// meet again.
#include "ptx/control.h"

#include <limits.h>

void fault(const warp *w, const instruction *in, size_t lane, const char *what) {
    fail("%s in %s, at line %d of its PTX (group %u, work-item %u)", what,
         w->kernel->signature.name, in->line, (unsigned)w->slots[SLOT_GROUP].lane[lane],
         (unsigned)w->slots[SLOT_ITEM].lane[lane]);
}

typedef enum { UP, DOWN, BUTTERFLY, INDEXED } shuffle_mode;

// `control` holds the last lane of a segment, and above it the bits that number the segments.
static size_t source_lane(shuffle_mode mode, int lane, int step, uint64_t control) {
    const int segment_bits = (int)(control >> 8 & 31), first = lane & segment_bits;
    const int limit = first | ((int)(control & 31) & ~segment_bits);
    const int source = mode == UP          ? lane - step
                       : mode == DOWN      ? lane + step
                       : mode == BUTTERFLY ? lane ^ step
                                           : first | (step & ~segment_bits);
    return (size_t)((mode == UP ? source >= limit : source <= limit) ? source : lane);
}

static void shuffle(warp *w, const instruction *in, shuffle_mode mode) {
    slot result;
    FOR_EACH_LANE (lane) {
        if (has_lane(w->active, lane) && (lane_mask)operand(w, in, 4)[lane] != w->active)
            fault(w, in, lane, "a shuffle whose mask is not the whole warp");
        const int step = (int)(operand(w, in, 2)[lane] & 31);
        result.lane[lane] =
            operand(w, in, 1)[source_lane(mode, (int)lane, step, operand(w, in, 3)[lane])];
    }
    set_operand(w, in, 0, &result);
}

static void shuffle_up(warp *w, const instruction *in) {
    shuffle(w, in, UP);
}

static void shuffle_down(warp *w, const instruction *in) {
    shuffle(w, in, DOWN);
}

static void shuffle_butterfly(warp *w, const instruction *in) {
    shuffle(w, in, BUTTERFLY);
}

static void shuffle_indexed(warp *w, const instruction *in) {
    shuffle(w, in, INDEXED);
}

// The decoder turns call into moves and a branch, and ret in a function into FLOW_RETURN.
const opcode control_opcodes[] = {
    {"bra", "l", NULL, UNTYPED, FLOW_BRANCH},
    {"ret", "", NULL, UNTYPED, FLOW_EXIT},
    {"bar.sync", "r", NULL, UNTYPED, FLOW_BARRIER},
    {"barrier.sync", "r", NULL, UNTYPED, FLOW_BARRIER},
    {"shfl.sync.up", "rrrrr", shuffle_up, BITS, FLOW_WHOLE_WARP},
    {"shfl.sync.down", "rrrrr", shuffle_down, BITS, FLOW_WHOLE_WARP},
    {"shfl.sync.bfly", "rrrrr", shuffle_butterfly, BITS, FLOW_WHOLE_WARP},
    {"shfl.sync.idx", "rrrrr", shuffle_indexed, BITS, FLOW_WHOLE_WARP},
    {NULL},
};

// Paths stay sorted, the earliest last.
void add_path(warp *w, int at, lane_mask lanes) {
    if (!lanes)
        return;
    int index = w->path_count;
    while (index > 0 && w->paths[index - 1].at < at)
        index--;
    if (index > 0 && w->paths[index - 1].at == at) {
        w->paths[index - 1].lanes |= lanes;
        return;
    }
    for (int i = w->path_count++; i > index; i--)
        w->paths[i] = w->paths[i - 1];
    w->paths[index] = (path){at, lanes};
}

static lane_mask guarded_lanes(const warp *w, const instruction *in, lane_mask lanes) {
    if (in->guard == NO_GUARD)
        return lanes;
    uint64_t holds = 0;
    FOR_EACH_LANE (lane)
        holds |= (w->slots[in->guard].lane[lane] & 1) << lane;
    return lanes & (lane_mask)(in->guard_negated ? ~holds : holds);
}

static _Noreturn void fault_divergence(const warp *w, lane_mask astray) {
    fault(w, &w->kernel->code[w->waiting.at], (size_t)__builtin_ctz(astray),
          "a barrier or shuffle that only some work-items reach");
}

static void transfer_control(warp *w, const instruction *in, int at) {
    if (in->flow == FLOW_BRANCH) {
        add_path(w, in->target, w->active);
    } else if (in->flow == FLOW_RETURN) {
        FOR_EACH_LANE (lane)
            add_path(w, (int)operand(w, in, 0)[lane], w->active & (lane_mask)1 << lane);
    } else if (in->flow != FLOW_EXIT) {
        if (w->waiting.lanes && w->waiting.at != at)
            fault_divergence(w, w->active);
        w->waiting = (path){at, w->waiting.lanes | w->active};
    }
}

// Runs up to the path's next change of flow, or to where another path is.
static void follow_earliest_path(warp *w) {
    const path taken = w->paths[--w->path_count];
    const int meeting = w->path_count ? w->paths[w->path_count - 1].at : INT_MAX;
    for (int at = taken.at; at < meeting; at++) {
        const instruction *in = &w->kernel->code[at];
        w->active = guarded_lanes(w, in, taken.lanes);
        if (!w->active)
            continue;
        if (in->flow != FLOW_NEXT) {
            add_path(w, at + 1, taken.lanes & ~w->active);
            transfer_control(w, in, at);
            return;
        }
        in->run(w, in);
    }
    add_path(w, meeting, taken.lanes);
}

const instruction *run_to_barrier(warp *w) {
    for (;;) {
        while (w->path_count > 0)
            follow_earliest_path(w);
        if (!w->waiting.lanes)
            return NULL;
        if (w->waiting.lanes != w->present)
            fault_divergence(w, w->present & ~w->waiting.lanes);
        const instruction *in = &w->kernel->code[w->waiting.at];
        add_path(w, w->waiting.at + 1, w->present);
        w->waiting.lanes = 0;
        if (in->flow == FLOW_BARRIER)
            return in;
        w->active = w->present;
        in->run(w, in);
    }
}
