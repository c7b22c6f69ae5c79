// Writes the rows of values[count, width] to given addresses in x, as if one after another. Each
// kernel states its grid. Elements have any type, and a variant may fix that and the operation.
#define SCALAR_PROGRAM
#include "../args/indexing.h"
#include "../lib/fault.h"
#include "../lib/grid.h"
#include "../lib/typed.h"
#ifdef SB_DOUBLES
#include "../lib/float64/arithmetic.h"
#endif

#define X_TYPE OPERAND_TYPE(args, 0)
#define DESTINATION(address, j)                                                                    \
    element_at(x_buffer, X_TYPE,                                                                   \
               (address) + (PRESENT(columns) ? DATA(columns)[j] : (j)*args.column_stride))
#define VALUE(i, j) ELEMENT(values, X_TYPE, (i)*args.plan.columns + (j))

INLINE ulong extreme_of_bits(ulong a, ulong b, uint type, bool minimum) {
    if (is_nan_of_type(a, type) || is_nan_of_type(b, type))
        return infinity_bits(type) | 1UL << (type_fraction_bits(type) - 1);
    const ulong chosen = (order_of_bits(a, type) < order_of_bits(b, type)) == minimum ? a : b;
    return type_kind(type) & TYPE_KIND_BOOL ? chosen != 0 : chosen;
}

// Returns what a write other than WRITE_REPLACE stores. Only a variant for float64 has SB_DOUBLES.
INLINE ulong combined_bits(uint operation, ulong a, ulong b, uint type) {
    const bool adds = operation == WRITE_ADD;
    if (operation >= WRITE_MAXIMUM)
        return extreme_of_bits(a, b, type, operation == WRITE_MINIMUM);
#ifdef SB_DOUBLES
    const f64 x = d_from_bits(a), y = d_from_bits(b);
    return d_bits(d_canonical(adds ? d_add(x, y) : d_mul(x, y)));
#else
    const real x = v_from_bits(a), y = v_from_bits(b);
    // Comparisons of the type would become a switch on four bits, which Oclgrind misreads.
    if (type_kind(type) & TYPE_KIND_FLOAT)
        return v_bits(v_canonical(adds ? v_add(x, y) : v_mul(x, y)));
    return type_kind(type) & TYPE_KIND_BOOL ? (adds ? a | b : a * b) != 0 : adds ? a + b : a * b;
#endif
}

#if SB_GPU

// The grid is [count, width], with its rows in the order of their addresses. In a run of equal
// addresses the last item writes its value, or else the first accumulates the whole run.
KERNEL write_sorted_runs(index_write_args args, TENSOR(uchar, x), TENSOR(const uchar, values),
                         TENSOR(const long, addresses), TENSOR(const long, columns),
                         TENSOR(const int, order)) {
    patch mine = my_patch(args.plan);
    if (mine.row >= mine.row_end)
        return;
    global const long *addresses = DATA(addresses);
    global const int *order = DATA(order);
    long i = mine.row, j = mine.column, address = addresses[order[i]];
    const uint operation = OPERATION_OF(args);
    const bool accumulates = operation != WRITE_REPLACE;
    long neighbour = accumulates ? i - 1 : i + 1;
    if (address < 0 ||
        ((ulong)neighbour < (ulong)args.count && addresses[order[neighbour]] == address))
        return;
    element to = DESTINATION(address, j);
    ulong bits = load_bits(accumulates ? to : VALUE(order[i], j));
    IN_ORDER
    for (; accumulates && i < args.count && addresses[order[i]] == address; i++)
        bits = combined_bits(operation, bits, load_bits(VALUE(order[i], j)), X_TYPE);
    store_bits(to, bits);
}

#else

// The grid is [1, width]. Each work-item goes through all rows for its own columns.
KERNEL write_in_order(index_write_args args, TENSOR(uchar, x), TENSOR(const uchar, values),
                      TENSOR(const long, addresses), TENSOR(const long, columns)) {
    patch mine = my_patch(args.plan);
    const uint operation = OPERATION_OF(args);
    const bool accumulates = operation != WRITE_REPLACE;
    IN_ORDER
    for (long i = 0; i < args.count; i++) {
        long address = DATA(addresses)[i];
        if (address < 0)
            continue;
        FOR_EACH_SPAN (j, mine) {
            element to = DESTINATION(address, j);
            ulong bits = load_bits(VALUE(i, j));
            store_bits(to,
                       accumulates ? combined_bits(operation, load_bits(to), bits, X_TYPE) : bits);
        }
    }
}

#endif

#if HAS_DENSE_LINES
#define STEP(tensor) 1
#else
#define STEP(tensor) args.tensor##_strides.n
#endif
#define IN_LINE(tensor, type, k)                                                                   \
    ELEMENT(tensor, type,                                                                          \
            i *args.tensor##_strides.outer + (k)*STEP(tensor) + j * args.tensor##_strides.inner)
#define INDEX_AT(k) load_integer(IN_LINE(indices, OPERAND_TYPE(args, 1), k))

INLINE void move_element(element chosen, element value, uint operation) {
    if (operation == WRITE_TO_VALUES)
        store_bits(value, load_bits(chosen));
    else if (operation != WRITE_REPLACE)
        store_bits(chosen,
                   combined_bits(operation, load_bits(chosen), load_bits(value), chosen.type));
    else
        store_bits(chosen, load_bits(value));
}

// Does what move_element does and returns true, or does nothing where a sum of float32 is a NaN.
// The next element may wait for this sum, and a branch, unlike a selection, does not delay it.
INLINE bool moved_plainly(element chosen, element value, uint operation) {
    if (operation != WRITE_ADD || chosen.type != TYPE_FLOAT32) {
        move_element(chosen, value, operation);
        return true;
    }
    const real sum = v_add(v_from_bits(load_bits(chosen)), v_from_bits(load_bits(value)));
    if (v_is_nan(sum))
        return false;
    store_bits(chosen, v_bits(sum));
    return true;
}

#define INDICES_AHEAD 32

// The grid is [outer, inner]. Lines along n are independent, so no address is needed. The innermost
// loop leaves all that is unusual to the one around it.
KERNEL follow_lines(lines_args args, TENSOR(uchar, x), TENSOR(uchar, values),
                    TENSOR(const uchar, indices), TENSOR(int, fault)) {
    patch mine = my_patch(args.plan);
    const uint operation = OPERATION_OF(args);
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            IN_ORDER
            for (long k = 0; k < args.n; k++) {
                IN_ORDER
                for (; k < args.n && (ulong)INDEX_AT(k) < (ulong)args.limit; k++) {
#if HAS_LONG_LINES
                    const long later = INDEX_AT(smaller(k + INDICES_AHEAD, args.n - 1));
                    PREFETCH_NEAR(x_buffer + IN_LINE(x, X_TYPE, later).index * type_size(X_TYPE));
#endif
                    if (!moved_plainly(IN_LINE(x, X_TYPE, INDEX_AT(k)), IN_LINE(values, X_TYPE, k),
                                       operation))
                        break;
                }
                if (k == args.n)
                    break;
                const long given = INDEX_AT(k);
                const element value = IN_LINE(values, X_TYPE, k);
                const long index = given < 0 && args.from_end ? given + args.limit : given;
                if ((ulong)index < (ulong)args.limit) {
                    move_element(IN_LINE(x, X_TYPE, index), value, operation);
                    continue;
                }
                report_fault(DATA(fault), args.op, args.from_end ? FAULT_SIGNED_INDEX : FAULT_INDEX,
                             given, args.limit, (i * args.n + k) * args.plan.columns + j);
                if (operation == WRITE_TO_VALUES)
                    store_bits(value, 0);
            }
        }
    }
}
