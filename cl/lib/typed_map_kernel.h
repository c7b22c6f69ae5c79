// The kernel around a typed MAP function: see typed_map.h. The grid is [all other axes,
// columns], and a work-item takes a patch of it, one element at a time. The build appends this file
// to every program that has such a function, and defines TYPED_MAP_FUNCTION and the macros that
// map_kernel.h lists.
//
// The general variant reads the types, the operation and the strides at run time, so one build
// serves them all. A variant for large tensors defines
//     FIXED_TYPES, FIXED_OPERATION   see typed.h
// and, where the strides allow it,
//     REPEATED                       a bit for each operand whose stride along a row is 0, not 1
//     IN_PLACE                       a bit for each input that is the very same view as y
// The compiler then drops every branch on them, narrows the arithmetic and vectorises the loop. It
// would leave the loop scalar for two pointers that turn out to be equal, so y stands in for those.
//
// A vectorised loop pays for both sides of each branch. So a program may define SHORTCUT, a cheaper
// function that gives the same bits where HAS_SHORTCUT(operation) and SUITS_SHORTCUT(operands).
#ifdef TYPED_MAP_FUNCTION

#ifdef REPEATED
#define STRIDE_OF(x, t) (1 - ((REPEATED >> (t)) & 1))
#else
#define STRIDE_OF(x, t) args.strides[t].column
#define IN_PLACE 0
#endif

// A function of float64 is a long chain of steps that wait for each other, so a CPU takes several
// vectors at once.
#if defined(REPEATED) && SB_DOUBLES
#define SIDE_BY_SIDE _Pragma("clang loop interleave_count(4)")
#else
#define SIDE_BY_SIDE
#endif

#define TYPED_BUFFER_OF(x, t) TENSOR(uchar, x)
#define TYPE_OF(t) OPERAND_TYPE(given, t)
#define INDEX_OF(x, t) (element_offset(args.strides[t], at, 0) + j * STRIDE_OF(x, t))
#define ELEMENT_OF(x, t)                                                                           \
    ((IN_PLACE >> (t)) & 1 ? ELEMENT(y, TYPE_OF(t), INDEX_OF(y, 0))                                \
                           : ELEMENT(x, TYPE_OF(t), INDEX_OF(x, t)))

KERNEL PASTE(TYPED_MAP_FUNCTION, _kernel)(map_args args, MAP_OPERANDS(TYPED_BUFFER_OF),
                                          MAP_SCALARS given) {
    MAP_SCALARS scalars = given;
    scalars.operation = OPERATION_OF(given);
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        map_axes at = row_indices(i, args.sizes);
#if defined(REPEATED) && defined(SHORTCUT)
        int is_unusual = !HAS_SHORTCUT(scalars.operation);
        if (!is_unusual)
            FOR_EACH_SPAN (j, mine)
                is_unusual |= !SUITS_SHORTCUT(MAP_OPERANDS(ELEMENT_OF));
        if (!is_unusual) {
            SIDE_BY_SIDE
            FOR_EACH_SPAN (j, mine)
                SHORTCUT(MAP_OPERANDS(ELEMENT_OF));
            continue;
        }
#endif
        SIDE_BY_SIDE
        FOR_EACH_SPAN (j, mine)
            TYPED_MAP_FUNCTION(MAP_OPERANDS(ELEMENT_OF), scalars);
    }
}

#endif
