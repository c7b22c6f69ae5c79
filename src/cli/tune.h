// What the two searches of samebits tune share.
#pragma once

#include "conformance/harness.h"

enum { TUNE_ROUNDS = 5 };

// What a candidate must gain over the default, so that noise does not choose.
#define TUNE_MARGIN 1.03

// Enqueues one of a search's tasks on room[3, side, side].
typedef sb_status (*tune_task)(sb_context *context, sb_tensor room, int number);

// Seconds a run, or HUGE_VAL if it fails.
double time_task(sb_context *context, tune_task task, sb_tensor room, int number);

// The first outcome that is not SB_EQUAL, if there is one. A NULL name means every family.
sb_outcome check_digests(sb_context *context, const char *family_name, bool quick);

// Gives each class of shapes its fastest tile, under the GPU schedule.
void tune_tiles(sb_context *context, sb_tensor room, bool quick);
