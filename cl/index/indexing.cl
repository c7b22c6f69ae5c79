// Element-wise kernels that turn indices into int64 addresses, and the gather that follows those.
// An address counts elements from the start of a buffer, and is negative where an index was bad.
//
// The outputs of the first three functions are dense scratch, so y.index is a row-major position.
#include "../lib/typed_map.h"

#include "../args/indexing.h"
#include "../lib/fault.h"

MAP map_address(element y, element x, typed_scalars s) {
    store_bits(y, (ulong)x.index);
}

// Moves an address along one axis. `fault` is the start of the context's fault record.
MAP map_follow_index(element y, element from, element index, element fault, index_scalars s) {
    long start = s.operation & FOLLOW_FROM_VIEW ? from.index : load_integer(from);
    long given = load_integer(index);
    bool from_end = s.operation & FOLLOW_FROM_END;
    long position = from_end && given < 0 ? given + s.limit : given;
    bool inside = (ulong)position < (ulong)s.limit;
    if (!inside)
        report_fault((global int *)fault.buffer, s.op, from_end ? FAULT_SIGNED_INDEX : FAULT_INDEX,
                     given, s.limit, y.index);
    store_bits(y, inside && start >= 0 ? (ulong)start + (ulong)position * (ulong)s.stride : ~0UL);
}

// Converts to int32. An index that does not fit becomes a negative one, other than s.ignore.
MAP map_narrow_index(element y, element index, element fault, index_scalars s) {
    long given = load_integer(index);
    if (s.op != 0 && given != s.ignore && (ulong)given >= (ulong)s.limit)
        report_fault((global int *)fault.buffer, s.op, FAULT_INDEX, given, s.limit, y.index);
    store_bits(y, (ulong)(given == (int)given ? given : s.ignore == -1 ? -2 : -1));
}

// x is a view that does not move along the axes of the addresses.
MAP map_gather(element y, element x, element address, typed_scalars s) {
    long step = load_integer(address);
    x.index += step;
    store_bits(y, step < 0 ? 0 : load_bits(x));
}
