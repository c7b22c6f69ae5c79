// Each suite runs those of its benchmarks that the filter lets through.
#pragma once

#include "harness.h"

void bench_gemms(const bench *b);
void bench_plain_kernels(const bench *b);
void bench_copy_rate(const bench *b);
void bench_overhead(const bench *b);
