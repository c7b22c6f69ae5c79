// Launches the gathers of cl/index/embedding.cl.
#include "schedule/index/embedding.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore) {
    sb_launch_grid(call,
                   SB_TASK(gather_rows, .rows = {&rows}, .table = {&table}, .indices = {&indices},
                           .bounds = {.limit = table.shape[0], .ignore = ignore}),
                   (sb_grid){.rows = sb_element_count(indices), .columns = sb_row_width(table)});
}

void sb_run_gather_at(sb_call *call, sb_tensor rows, sb_tensor x, sb_tensor addresses) {
    sb_launch_grid(
        call, SB_TASK(gather_addressed_rows, .rows = {&rows}, .x = {&x}, .addresses = {&addresses}),
        (sb_grid){.rows = rows.shape[0], .columns = rows.shape[1]});
}

void sb_run_gather_add(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                       int64_t ignore) {
    sb_launch_grid(call,
                   SB_TASK(add_gathered_rows, .rows = {&rows}, .table = {&table},
                           .indices = {&indices},
                           .bounds = {.limit = table.shape[0], .ignore = ignore},
                           .indices_per_row = indices.shape[1]),
                   (sb_grid){.rows = indices.shape[0],
                             .columns = sb_row_width(table),
                             .iterations = indices.shape[1] + 2});
}
