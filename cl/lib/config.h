// Kernels and their launchers must agree on these constants. Only K_BLOCK affects result bits.
#pragma once

// The values of SB_KIND are equal to those of sb_arithmetic.
#define KIND_NATIVE 0
#define KIND_OWN_DIVIDE 1
#define KIND_SOFT 2

#define K_BLOCK 256 // A matmul adds its terms in blocks of this many, which is part of its order.

// On a CPU, these sizes say how much one work-item takes.
#define PANEL (2 * SB_LANES)                          // columns of a register tile
#define BLOCK_TILES(lanes) ((lanes) == 8 ? 512 : 256) // register tiles in a block of a matmul
#define BLOCK_PANELS 8                                // at most this many of them lie side by side
#define STRIP_VECTORS 128                             // vectors of columns in a scatter-add
#define ROW_STRIP_VECTORS 128                         // vectors of columns in a matmul with one row
#define LINE 16                                       // elements in a cache line

// cpu/rows.h explains these values of ROW_LAYOUT.
#define LANES_ALONG 0
#define LANES_ACROSS 1
#define LANES_TRANSPOSED 2
#define SHORT_ROW 64        // Longer rows are not worth transposing.
#define MOST_ROW_VECTORS 16 // in a row of reduce_short.cl; no fewer than a vector has lanes

#define GPU_SQUARE 32   // A GPU's group transposes a square with this edge.
#define MEMBER_LEVELS 7 // A GPU takes a row in at most 2^7 parts.

// A_ACCESS, B_ACCESS and C_ACCESS say by these flags how a GPU tile reaches a matrix. The first
// two say which way neighbouring work-items read. With neither, the kernel's arguments say it.
#define ACCESS_ALONG_K 1
#define ACCESS_ALONG_LINES 2 // across rows of A or columns of B
#define ACCESS_VEC4S 4       // four aligned elements at once, in that direction
#define ACCESS_TABLES 8      // through tables of offsets, and not by strides

// A work-item of matmul_lanes takes this many rows of each matrix that has so many columns.
#define LANE_ROWS(columns) ((columns) == 1 ? 9 : 3)

// One pass of a column reduction combines this many rows, unless the variant says fewer.
#ifndef COLUMN_CHUNK
#define COLUMN_CHUNK 16
#endif
// On a GPU, up to COLUMN_TEAM work-items share a sum, and each takes up to 2^4 such chunks.
#define COLUMN_TEAM 32
#define COLUMN_LEVELS 4

// A pass of the radix sort takes a digit of SORT_BITS, and a work-item SORT_ITEM_KEYS keys.
#define SORT_BITS(gpu) ((gpu) ? 4 : 8)
#define SORT_ITEM_KEYS(gpu) ((gpu) ? 8 : 4096)

#define SELECT_ITEM_KEYS 8 // Each GPU work-item has this many of the keys in local memory.
#define RANKED_VECTORS 16  // On a CPU, rows up to this length have all their keys compared.
#define SELECT_MOST 256    // On a CPU, an insertion sort keeps at most this many keys.

// A scan takes leaves of 8 vectors or the variant's fewer, and up to 2^levels in one work-item.
#ifndef SCAN_LEAF
#define SCAN_LEAF 8
#endif
#define SCAN_LEVELS(gpu) ((gpu) ? 4 : 20)

#define LIST_BUFFERS 96 // The smallest limit on a kernel's arguments allows no more.
#define LIST_OPERANDS 4

#define DIGEST_ITEM_VECTORS 64
#define FINGERPRINT_ITEM_VECTORS(gpu) ((gpu) ? 256 : 2048)

#define FLOAT64_LANES 8 // This width applies where the device's own doubles are used.
#define FLOAT64_TILE_ROWS(lanes) ((lanes) > 1 ? 6 : 1)
#define TREE_CHUNK 16       // A work-item of reduce_float64.cl takes this many terms.
#define TREE_ROW_CHUNK 8192 // One of reduce_float64_rows.cl reduces this many,
#define TREE_ROW_LEVELS 24  // or scans up to 2^24.

// The parameter TERMS says what a sum adds up.
#define TERMS_PLAIN 0              // x
#define TERMS_PRODUCTS 1           // x * factor
#define TERMS_SQUARED_DEVIATIONS 2 // (x - mean)^2
#define TERMS_NORMALISED 3         // x * ((factor - mean) * inverse), and x in a second sum
#define TERMS_SQUARES 4            // x * x
#define TERMS_FACTORS 5            // factor, and x in a second sum

// Without these flags, map_where tests b == c, and writes +0 where that fails.
#define WHERE_GREATER 1 // tests b > c
#define WHERE_KEEP 2    // leaves y as it is

#define PROBE_RESULTS 13
