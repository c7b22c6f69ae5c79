// Constants that kernels and their launchers must agree on. None of them but K_BLOCK affects bits.
#ifndef SB_CL_CONFIG_H
#define SB_CL_CONFIG_H

// Values of SB_KIND, equal to those of sb_arithmetic.
#define KIND_NATIVE 0
#define KIND_OWN_DIVIDE 1
#define KIND_SOFT 2

#define K_BLOCK 256 // part of matmul's order

// CPU schedule
#define PANEL (2 * SB_LANES)  // columns of a register tile
#define BLOCK_TILES 16        // register tiles down one work-item's block of a product
#define BLOCK_PANELS 16       // and across it
#define STRIP_VECTORS 128     // columns that one work-item takes of a scatter-add
#define ROW_STRIP_VECTORS 128 // and of a product with one row
#define TINY_BLOCK_ROWS 512   // of a product by a tiny matrix, for one work-item
#define LINE 16               // elements in a cache line

// Values of ROW_LAYOUT: see cpu/rows.h.
#define LANES_ALONG 0
#define LANES_ACROSS 1
#define LANES_TRANSPOSED 2
#define SHORT_ROW 64 // the longest that is worth transposing

// GPU schedule
#define GPU_SQUARE 32   // the edge of what a group transposes
#define MEMBER_LEVELS 7 // a row has at most 2^7 parts

// How a tile reads an operand or writes C: the flags of A_ACCESS, B_ACCESS and C_ACCESS. The first
// two say which way neighbouring work-items read. With neither, the kernel's arguments say it.
#define ACCESS_ALONG_K 1
#define ACCESS_ALONG_LINES 2 // across rows of A or columns of B
#define ACCESS_VEC4S 4       // four aligned elements at once, in that direction
#define ACCESS_TABLES 8      // through tables of offsets, and not by strides

// The outputs that a work-item of matmul_lanes takes of each matrix: rows, for that many columns.
#define LANE_ROWS(columns) ((columns) == 1 ? 9 : 3)

// Rows that one pass of a column reduction folds into one, unless a variant has fewer.
#ifndef COLUMN_CHUNK
#define COLUMN_CHUNK 16
#endif

#define SORT_BITS(gpu) ((gpu) ? 4 : 8)
#define SORT_ITEM_KEYS(gpu) ((gpu) ? 8 : 4096)

#define SELECT_ITEM_KEYS 8 // GPU schedule: of those that a group sorts in local memory
#define RANKED_VECTORS 16  // CPU schedule: the longest row whose keys are all compared
#define SELECT_MOST 256    // CPU schedule: keys that an insertion sort keeps

// A scan takes leaves of 8 vectors, and up to 2^levels of those in one work-item.
#define SCAN_LEAF 8
#define SCAN_LEVELS(gpu) ((gpu) ? 4 : 20)

#define LIST_BUFFERS 96 // as many as the smallest limit on a kernel's arguments allows
#define LIST_OPERANDS 4

#define DIGEST_ITEM_VECTORS 64
#define FINGERPRINT_ITEM_VECTORS(gpu) ((gpu) ? 256 : 2048)

#define FLOAT64_LANES 8 // where the device's own doubles are used
#define FLOAT64_TILE_ROWS(lanes) ((lanes) > 1 ? 6 : 1)
#define TREE_CHUNK 16 // terms that a work-item of reduce_float64.cl takes

// Values of TERMS: what a sum adds up.
#define TERMS_PLAIN 0              // x
#define TERMS_PRODUCTS 1           // x * factor
#define TERMS_SQUARED_DEVIATIONS 2 // (x - mean)^2
#define TERMS_NORMALISED 3         // x * ((factor - mean) * inverse), and x in a second sum
#define TERMS_SQUARES 4            // x * x

// Flags of map_where. Without them it tests b == c, and writes +0 where that fails.
#define WHERE_GREATER 1 // tests b > c
#define WHERE_KEEP 2    // leaves y as it is

#define PROBE_RESULTS 13

#endif
