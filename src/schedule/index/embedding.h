// The launches that move whole rows from and to a table. Operands are dense, indices are int32, and
// a bad index is skipped without a report.
#pragma once

#include "runtime/kernels/launch.h"

void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore);
// Copies the dense rows of 32-bit elements that start at int64 addresses[n] in x, to rows[n,
// width].
void sb_run_gather_at(sb_call *call, sb_tensor rows, sb_tensor x, sb_tensor addresses);
// Each row is the sum of the table's rows at one row of indices[rows, k].
void sb_run_gather_add(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                       int64_t ignore);
// Each of the rows serves `repeat` consecutive indices.
void sb_run_scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore);
// Scatter-adds into a table of zeros. Here d_table and the rows may have any strides.
void sb_run_table_gradient(sb_call *call, sb_tensor d_table, sb_tensor indices, sb_tensor rows,
                           int64_t repeat, int64_t ignore);
