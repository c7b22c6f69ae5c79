// Matrix products that read A through tables of offsets, for convolution.
#define INDIRECT
#include "lib/product.h"

#if SB_GPU
#include "gpu/matmul.h"
#else
#include "cpu/matmul.h"
#endif
