// Lets kernels skip the work that a causal mask makes needless, unless the operands are extreme.
// src/ops/sequence/attention.c computes the bound, and gives the reason.
#pragma once

#include "types.h"

// A kernel that has the optional tensor `bound` leaves out the hidden keys, if that tensor's one
// element is 0. It stops at args.needed along one of its dimensions, or follows the staircase.
#define SKIPS (PRESENT(bound) && real_bits(*DATA(bound)) == 0)

// Block i of K_BLOCK queries sees the blocks of keys up to block i, so what is seen is a staircase.
// These say which size of a matmul counts the keys. The queries are m, or else k.
#define KEYS_ARE_M 1
#define KEYS_ARE_N 2
#define KEYS_ARE_K 3
