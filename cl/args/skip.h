// Lets kernels skip the work that a causal mask makes needless, unless the operands are extreme.
// src/ops/sequence/attention.c computes the bound, and gives the reason.
#pragma once

#include "types.h"

// A kernel that has the optional tensor `bound` stops at args.needed along one of its dimensions,
// if that tensor's one element is at most 2^60.
#define SKIP_BOUND_BITS 0x5d800000U
#define SKIPS (PRESENT(bound) && real_bits(*DATA(bound)) <= SKIP_BOUND_BITS)
