// Gathers: cl/index/embedding.cl and cl/index/indexing.cl.
#include "schedule/index/embedding.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore) {
    sb_launch_grid(call,
                   SB_TASK(gather_rows, .rows = {&rows}, .table = {&table}, .indices = {&indices},
                           .bounds = {table.shape[0], ignore}),
                   (sb_grid){.rows = sb_element_count(indices), .columns = sb_row_width(table)});
}

void sb_run_gather_add(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                       int64_t ignore) {
    sb_launch_grid(call,
                   SB_TASK(add_gathered_rows, .rows = {&rows}, .table = {&table},
                           .indices = {&indices}, .bounds = {table.shape[0], ignore},
                           .indices_a_row = indices.shape[1]),
                   (sb_grid){indices.shape[0], sb_row_width(table), indices.shape[1] + 2});
}

void sb_run_gather_at(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor addresses) {
    sb_map_typed(call, SB_MAP_WITH(map_gather, 0), SB_TENSORS(y, x, addresses));
}
