// The kernel around a MAP function. The grid is [all other axes, columns]. A work-item takes a
// patch of it on a CPU, and one element on a GPU. A variant may define HAS_OUTER_AXES, and one of
//     FIXED_STRIDES  the operands' strides along a row, as constants
//     MAP_VEC4S      a GPU's work-item takes four neighbouring elements: see args/map.h
//     NARROW_GRID    a GPU's work-item takes several elements of a row, the grid's width apart
//
// The build appends this file to every program that has a MAP function, and defines
//     MAP_FUNCTION            its name
//     MAP_OPERANDS(each)      each(y, 0), each(a, 1) and so on
//     FOR_EACH_OPERAND(each)  that list without commas
//     MAP_SCALARS             the type of its scalars, if it has any
#ifdef MAP_FUNCTION

#ifdef MAP_SCALARS
#define AND_SCALARS_PARAMETER , MAP_SCALARS scalars
#define AND_SCALARS , scalars
#else
#define AND_SCALARS_PARAMETER
#define AND_SCALARS
#endif

#define BUFFER_OF(x, t) TENSOR(x##_element, x)
#define ADDRESS_OF(x, t) (DATA(x) + element_offset(args.strides[t], at, j))

#if MAP_VEC4S == VEC4S_WITH_REST
#define ELEMENTS_LEFT ((int)smaller(args.sizes.column - j, 4))
#define LOAD_DENSE(address) load_vec4(address, 1, ELEMENTS_LEFT)
#define STORE_DENSE(address, values) store_vec4(address, 1, ELEMENTS_LEFT, values)
#else
#define LOAD_DENSE load_aligned
#define STORE_DENSE store_aligned
#endif

#if MAP_VEC4S == VEC4S_FLAT
#define LOAD(x, t)                                                                                 \
    elements x##_address = ELEMENTS(DATA(x) + j);                                                  \
    vec4 x##_values = load_aligned(x##_address);
#else
#define LOAD(x, t)                                                                                 \
    elements x##_address = ELEMENTS(ADDRESS_OF(x, t));                                             \
    vec4 x##_values = args.strides[t].column ? LOAD_DENSE(x##_address)                             \
                                             : vec4_of((real4)(load_element(x##_address)));
#endif
#define NOT_SET(x, t) bool x##_is_set = false;
#define PART_OF(x, t) ((span){&x##_values.part[part], &x##_is_set})
#define STORE(x, t)                                                                                \
    if (x##_is_set)                                                                                \
        STORE_DENSE(x##_address, x##_values);

#ifdef FIXED_STRIDES
#define STRIDE(t) ((FIXED_STRIDES >> BITS_A_STRIDE * t) & ((1 << BITS_A_STRIDE) - 1))
#define FAST_STRIDE(t) STRIDE(t)
#else
#define STRIDE(t) args.strides[t].column
#define FAST_STRIDE(t) 1
#endif
#define AND_HAS_FAST_STRIDE(x, t) &(STRIDE(t) == FAST_STRIDE(t))
#define ROW_OF(x, t) global x##_element *x##_row = DATA(x) + element_offset(args.strides[t], at, 0);
#define NEXT_ROW(x, t) x##_row += args.strides[t].row;
#define WHOLE_SPAN_OF(x, t) SPAN(x##_row + j * FAST_STRIDE(t), FAST_STRIDE(t), SB_LANES)
#define SPAN_OF(x, t) SPAN(x##_row + j * STRIDE(t), STRIDE(t), mine.column_end - j)

KERNEL PASTE(MAP_FUNCTION, _kernel)(map_args args, MAP_OPERANDS(BUFFER_OF) AND_SCALARS_PARAMETER) {
#ifdef MAP_VEC4S
    // The grid counts vec4s. The compiler drops the loads and stores that the function lacks.
#if MAP_VEC4S == VEC4S_FLAT
    long j = 4 * item_index(args.plan);
    if (j >= args.sizes.column)
        return;
#else
    patch mine = my_patch(args.plan);
    if (mine.row >= mine.row_end)
        return;
    map_axes at = row_indices(mine.row, args.sizes);
    long j = 4 * mine.column;
#endif
    FOR_EACH_OPERAND(LOAD);
    FOR_EACH_OPERAND(NOT_SET);
    UNROLL
    for (int part = 0; part < 4; part++)
        MAP_FUNCTION(MAP_OPERANDS(PART_OF) AND_SCALARS);
    FOR_EACH_OPERAND(STORE);
#elif SB_GPU
    patch mine = my_patch(args.plan);
    if (mine.row >= mine.row_end)
        return;
    map_axes at = row_indices(mine.row, args.sizes);
    long j = mine.column;
    FOR_EACH_OPERAND(ROW_OF);
#ifdef NARROW_GRID
    NO_UNROLL
    for (; j < args.sizes.column; j += args.plan.columns, mine.column_end = j + 1)
#endif
        MAP_FUNCTION(MAP_OPERANDS(SPAN_OF) AND_SCALARS);
#else
    patch mine = my_patch(args.plan);
    // Whole vectors need no checks, where rows are dense or have the variant's strides.
    const long whole_end =
        (true FOR_EACH_OPERAND(AND_HAS_FAST_STRIDE)) ? mine.column_end - SB_LANES : -1;
    // Within a plane, a row's address follows from that of the previous row, without a division.
    for (long i = mine.row; i < mine.row_end;) {
        map_axes at = row_indices(i, args.sizes);
        FOR_EACH_OPERAND(ROW_OF);
        for (long end = smaller(mine.row_end, i + args.sizes.row - at.row); i < end; i++) {
            long j = mine.column;
            for (; (SB_LANES > 1) & (j <= whole_end); j += SB_LANES)
                MAP_FUNCTION(MAP_OPERANDS(WHOLE_SPAN_OF) AND_SCALARS);
            for (; j < mine.column_end; j += SB_LANES)
                MAP_FUNCTION(MAP_OPERANDS(SPAN_OF) AND_SCALARS);
            FOR_EACH_OPERAND(NEXT_ROW);
        }
    }
#endif
}

#endif
