// The arguments that all row kernels share. lib/rows.h describes those kernels.
#pragma once

#include "skip.h"

// The rows of [outer, n, inner] run along n. Each is cut into chunks of plan.columns elements, and
// a kernel sees each chunk as a row: plan.rows is outer * chunks * inner. With chunks, inner is 1.
// This follows the plan in the struct of every row kernel, and the launcher fills it in.
typedef struct row_shape {
    i64 n, chunks, inner;
} row_shape;
