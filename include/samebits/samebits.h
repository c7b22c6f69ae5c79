// Includes all of samebits: training ops that give the same bits on every OpenCL device.
#ifndef SAMEBITS_H
#define SAMEBITS_H

#include <samebits/elementwise.h>
#include <samebits/indexing.h>
#include <samebits/linalg.h>
#include <samebits/nn.h>
#include <samebits/ops.h>
#include <samebits/recording.h>
#include <samebits/recurrent.h>
#include <samebits/runtime.h>
#include <samebits/scalar.h>
#include <samebits/shapes.h>
#include <samebits/signal.h>
#include <samebits/sparse.h>
#include <samebits/statistics.h>
#include <samebits/tensor.h>
#include <samebits/text.h>
#include <samebits/trace.h>
#include <samebits/vision.h>

#endif
