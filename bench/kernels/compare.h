// Times samebits and a peer in turn, and reports the median of the ratios.
#pragma once

#include "common/clock.h"
#include "common/messages.h"

typedef struct contender {
    const char *name;
    void (*run)(void *state); // returns when the work is done
} contender;

typedef struct comparison {
    const char *name;
    double work;      // per run
    const char *unit; // of work / 1e9 a second
    void *state;
    contender ours, peer;
    int rounds; // fewer than the usual, against a slow peer; else 0
} comparison;

void compare(const comparison *task, bool as_json);

// Ends the program with the context's message unless the status is SB_OK.
void must(const sb_context *context, sb_status status);
// Ends the program if two results differ by more than `tolerance` of the largest magnitude.
void must_agree(const char *peer, const float *ours, const float *theirs, size_t count,
                double tolerance);

// On a GPU no threads spin between the two sides, and a pause only lets its clock fall.
void compare_without_pauses(void);
