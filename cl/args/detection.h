// Arguments of detection_nms.cl and detection_regions.cl.
#pragma once

#include "types.h"

// Suppression settles this many boxes at a time, with a bit for each pair of them.
enum { NMS_BLOCK = 256, NMS_WORDS = NMS_BLOCK / 32 };

typedef struct nms_args {
    launch_plan plan;
    tensor_arg corners;    // [4, boxes], by falling score
    tensor_arg suppressed; // [boxes], 0 or 1
    tensor_arg overlaps;   // [NMS_WORDS, NMS_BLOCK]; bit i of column j stands for the pair (i, j)
    tensor_arg survivors;  // [1 + NMS_BLOCK]: their count, and then the block's boxes that stay
    i64 boxes;
    i64 first, end; // of the block
    real_arg threshold;
    i32 unused;
} nms_args;

// A bin of roi_align visits at most this many more samples along an axis than the axis has pixels.
enum { SPARE_SAMPLES = 16 };

typedef struct region_axis {
    i32 pixels, bins;
} region_axis;

typedef struct pixel_strides {
    i64 batch, row, column, channel;
} pixel_strides;

typedef struct region_args {
    launch_plan plan;
    tensor_arg x;         // [batch, height, width, channels], with the strides below; or dense dx
    tensor_arg y;         // dense [regions, bins down, bins across, channels]; or dy
    tensor_arg indices;   // of the maxima, like y
    tensor_arg regions;   // dense [regions, 5]
    tensor_arg images;    // [regions], each one's index in the batch; sorted in the backward pass
    tensor_arg positions; // backward pass: where each image index was before the sort
    pixel_strides strides;
    // A launch takes these rows of each bin, or in the backward pass these of the sorted regions.
    i64 first, end;
    region_axis down, across;
    real_arg scale;
    i32 batch, samples, aligned;
    i32 is_last, unused; // whether this launch finishes the bins
} region_args;
