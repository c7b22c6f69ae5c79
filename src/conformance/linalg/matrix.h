// Working copies, Householder reflections and Jacobi's method, for the references of linalg.h.
#pragma once

#include "conformance/doubles.h"

// A result has the type that the case's option names, and float64 without an option.
static inline void declare_result(sb_problem *p, const char *name, int rank, const int64_t *shape) {
    sb_declare(p, name, SB_OUTPUT, p->spec->option ? (sb_dtype)p->spec->option : SB_FLOAT64, rank,
               shape);
}

// A working matrix is dense. Unlike the kernels, the reference works on columns, as textbooks do.
typedef struct matrix {
    double *data;
    int64_t rows, columns;
} matrix;
#define AT(m, i, j) ((m).data[(i) * (m).columns + (j)])

static inline matrix zeros(int64_t rows, int64_t columns) {
    return (matrix){working(rows * columns, sizeof(double)), rows, columns};
}

// Copies one item of an operand's batch. A vector becomes a column.
static inline matrix load(const sb_problem *p, int operand, int64_t item) {
    const sb_tensor *form = &p->operands[operand].form;
    const matrix m = zeros(form->shape[1], form->rank == 3 ? form->shape[2] : 1);
    for (int64_t i = 0, count = m.rows * m.columns; i < count; i++)
        m.data[i] = value_at(p, operand, item * count + i);
    return m;
}

// Writes one item of an operand's batch, and frees the matrix.
static inline void store(const sb_problem *p, int operand, int64_t item, matrix m) {
    for (int64_t i = 0, count = m.rows * m.columns; i < count; i++)
        set_value(p, operand, item * count + i, m.data[i]);
    free(m.data);
}

// Returns the transpose of the matrix, and frees the matrix.
static inline matrix transpose(matrix m) {
    const matrix y = zeros(m.columns, m.rows);
    for (int64_t i = 0; i < m.rows * m.columns; i++)
        AT(y, i % m.columns, i / m.columns) = m.data[i];
    free(m.data);
    return y;
}

static inline void swap_rows(matrix m, int64_t one, int64_t other) {
    for (int64_t j = 0; j < m.columns; j++) {
        const double old = AT(m, one, j);
        AT(m, one, j) = AT(m, other, j);
        AT(m, other, j) = old;
    }
}

// Returns the dot product of column i of a and column j of b, from the row `first` on.
static inline double dot_of(matrix a, int64_t i, matrix b, int64_t j, int64_t first) {
    double chains[8] = {0};
    for (int64_t k = first; k < a.rows; k++)
        chains[(k - first) % 8] = fma(AT(a, k, i), AT(b, k, j), chains[(k - first) % 8]);
    return pairwise_doubles(F64_ADD, chains, 8);
}

static inline void reflect(matrix x, int64_t first_column, matrix a, matrix tau, int64_t k) {
    for (int64_t j = first_column; j < x.columns; j++) {
        const double factor = -tau.data[k] * (AT(x, k, j) + dot_of(a, k, x, j, k + 1));
        for (int64_t i = k; i < x.rows; i++)
            AT(x, i, j) = fma(factor, i == k ? 1 : AT(a, i, k), AT(x, i, j));
    }
}

static inline matrix householder(matrix a) {
    const matrix tau = zeros(a.rows < a.columns ? a.rows : a.columns, 1);
    for (int64_t k = 0; k < tau.rows; k++) {
        const double first = AT(a, k, k), rest = dot_of(a, k, a, k, k + 1);
        const double length = copysign(sqrt(fma(first, first, rest)), first);
        for (int64_t i = k; i < a.rows && rest != 0; i++)
            AT(a, i, k) = i == k ? -length : AT(a, i, k) / (first + length);
        tau.data[k] = rest != 0 ? (first + length) / length : 0;
        reflect(a, k + 1, a, tau, k);
    }
    return tau;
}

static inline void rotate_columns(matrix m, int64_t one, int64_t other, double cosine,
                                  double sine) {
    for (int64_t i = 0; i < m.rows; i++) {
        const double x = AT(m, i, one), y = AT(m, i, other);
        AT(m, i, one) = fma(cosine, x, -sine * y);
        AT(m, i, other) = fma(cosine, y, sine * x);
    }
}

static inline bool rotate_pair(matrix a, matrix v, int64_t one, int64_t other) {
    const double xx = dot_of(a, one, a, one, 0), yy = dot_of(a, other, a, other, 0),
                 xy = dot_of(a, one, a, other, 0);
    if (!(fabs(xy) > sqrt(xx) * sqrt(yy) * 0x1p-50))
        return false;
    const double zeta = (yy - xx) / (2 * xy);
    const double tangent = 1 / (zeta + copysign(sb_shared_float64(F64_HYPOT, zeta, 1, 1), zeta));
    const double cosine = 1 / sqrt(fma(tangent, tangent, 1.0));
    rotate_columns(a, one, other, cosine, cosine * tangent);
    rotate_columns(v, one, other, cosine, cosine * tangent);
    return true;
}

// With an odd number of seats, a round pairs the columns whose numbers add up to twice its own. The
// one left over meets the last column, if that has no seat.
static inline bool sweep(matrix a, matrix v) {
    const int64_t seats = a.columns % 2 ? a.columns : a.columns - 1;
    bool has_rotated = false;
    for (int64_t round = 0; round < seats; round++) {
        for (int64_t one = 0; one < seats; one++) {
            const int64_t other = one == round ? seats : (2 * round + seats - one) % seats;
            has_rotated |= one < other && other < a.columns && rotate_pair(a, v, one, other);
        }
    }
    return has_rotated;
}

static inline void swap_columns(matrix m, int64_t j) {
    for (int64_t i = 0; i < m.rows; i++)
        swap_rows((matrix){&AT(m, i, j), 2, 1}, 0, 1);
}

// Makes the columns of a orthogonal and sorts them. v gets the rotations. Returns the lengths.
static inline matrix orthogonalize(matrix a, matrix v, bool shortest_first) {
    const matrix lengths = zeros(1, a.columns);
    for (int64_t j = 0; j < a.columns; j++)
        AT(v, j, j) = 1;
    for (int sweeps = 0; sweeps < 40 && sweep(a, v);)
        sweeps++;
    for (int64_t j = 0; j < a.columns; j++) {
        lengths.data[j] = sqrt(dot_of(a, j, a, j, 0));
        for (int64_t k = j - 1; k >= 0; k--) {
            const double low = lengths.data[k + shortest_first],
                         high = lengths.data[k + !shortest_first];
            if (isnan(low) || !(isnan(high) || high > low))
                break;
            swap_columns(lengths, k);
            swap_columns(a, k);
            swap_columns(v, k);
        }
    }
    return lengths;
}

typedef struct eigen_pairs {
    matrix values, vectors;
} eigen_pairs;

static inline eigen_pairs eigen_of(const sb_problem *p, int operand, int64_t item) {
    const matrix a = load(p, operand, item), v = zeros(a.rows, a.rows),
                 squares = zeros(a.rows, a.rows);
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; j < a.rows; j++) {
            AT(a, i, j) = j > i ? AT(a, j, i) : AT(a, i, j);
            AT(squares, i, j) = AT(a, i, j) * AT(a, i, j);
        }
    }
    const double shift = 2 * sqrt(pairwise_doubles(F64_ADD, squares.data, a.rows * a.rows));
    for (int64_t i = 0; i < a.rows; i++)
        AT(a, i, i) += shift;
    const matrix values = orthogonalize(a, v, true);
    for (int64_t i = 0; i < a.rows; i++)
        values.data[i] -= shift;
    free(a.data);
    free(squares.data);
    return (eigen_pairs){values, v};
}

// The vectors are columns.
typedef struct svd_factors {
    matrix u, s, v;
} svd_factors;

static inline svd_factors svd_of(const sb_problem *p, int operand, int64_t item, bool is_full) {
    const bool is_wide = p->operands[operand].form.shape[2] > p->operands[operand].form.shape[1];
    const matrix a = is_wide ? transpose(load(p, operand, item)) : load(p, operand, item);
    const matrix v = zeros(a.columns, a.columns);
    svd_factors d = {.s = orthogonalize(a, v, false)};
    const matrix tau = householder(a), u = zeros(a.rows, is_full ? a.rows : a.columns);
    for (int64_t j = 0; j < u.columns; j++)
        AT(u, j, j) = j < a.columns && AT(a, j, j) < 0 ? -1 : 1;
    for (int64_t k = tau.rows - 1; k >= 0; k--)
        reflect(u, 0, a, tau, k);
    free(a.data);
    free(tau.data);
    d.u = is_wide ? v : u;
    d.v = is_wide ? u : v;
    return d;
}
