// Looks up the names, sizes and ranges of the element types.
#include "runtime/dtype.h"
#include "status.h"

#define SAME_NUMBER(constant, number, name, bytes, kind, fraction)                                 \
    _Static_assert(SB_##constant == (number), "kernels number the types as the API does");
FOR_EACH_TYPE(SAME_NUMBER)

#define ROW(constant, number, name, bytes, kind, fraction) [number] = {name, bytes, kind, fraction},

const sb_dtype_info *sb_dtype_info_of(sb_dtype dtype) {
    // An unknown type has a size too, since callers may divide by it.
    static const sb_dtype_info unknown = {"unknown", 4};
    static const sb_dtype_info table[] = {[SB_ABSENT] = {"absent", 4}, FOR_EACH_TYPE(ROW)};
    return (size_t)dtype < SB_COUNT_OF(table) ? &table[dtype] : &unknown;
}

const char *sb_dtype_name(sb_dtype dtype) {
    return sb_dtype_info_of(dtype)->name;
}

size_t sb_element_size(sb_dtype dtype) {
    return sb_dtype_info_of(dtype)->size;
}

const char *sb_kinds_name(int kinds) {
    static const char *const names[SB_ALL_KINDS + 1] = {
        [TYPE_KIND_BOOL] = "bool",
        [TYPE_KIND_FLOAT] = "a float type",
        [SB_INTEGERS] = "an integer type",
        [SB_INTEGERS_AND_BOOL] = "an integer type or bool",
        [SB_INTEGERS | TYPE_KIND_FLOAT] = "an integer or float type"};
    return names[kinds] ? names[kinds] : "another type";
}

int64_t sb_dtype_lowest(sb_dtype dtype) {
    return sb_dtype_is(dtype, TYPE_KIND_SIGNED) ? -sb_dtype_highest(dtype) - 1 : 0;
}

int64_t sb_dtype_highest(sb_dtype dtype) {
    if (dtype == SB_BOOL)
        return 1;
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * sb_element_size(dtype));
    return (int64_t)(sb_dtype_is(dtype, TYPE_KIND_SIGNED) ? all_ones >> 1 : all_ones);
}
