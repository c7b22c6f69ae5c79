#include "compare.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 15 };

static bool pauses = true;

void compare_without_pauses(void) {
    pauses = false;
}

void must(const sb_context *context, sb_status status) {
    if (!succeeded(context, status))
        exit(1);
}

void must_agree(const char *peer, const float *ours, const float *theirs, size_t count,
                double tolerance) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs((double)ours[i]));
    for (size_t i = 0; i < count; i++) {
        if (!(fabs((double)ours[i] - (double)theirs[i]) <= tolerance * largest)) {
            note("%s gives %g at element %zu, and samebits %g", peer, (double)theirs[i], i,
                 (double)ours[i]);
            exit(1);
        }
    }
}

// The pause lets the other side's threads stop spinning; the untimed run wakes this side's.
static double time_one(const contender *side, void *state) {
    if (pauses)
        nanosleep(&(struct timespec){0, 120000000}, NULL);
    side->run(state);
    double start = seconds_now();
    int runs = 0;
    for (; runs == 0 || seconds_now() - start < 0.05; runs++)
        side->run(state);
    return (seconds_now() - start) / runs;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void compare(const comparison *task, bool as_json) {
    double ours[ROUNDS], peer[ROUNDS], ratios[ROUNDS];
    size_t rounds = task->rounds ? (size_t)task->rounds : ROUNDS;
    for (size_t round = 0; round < rounds; round++) {
        ours[round] = time_one(&task->ours, task->state);
        peer[round] = time_one(&task->peer, task->state);
        ratios[round] = peer[round] / ours[round];
    }
    qsort(ours, rounds, sizeof(double), ascending);
    qsort(peer, rounds, sizeof(double), ascending);
    qsort(ratios, rounds, sizeof(double), ascending);
    printf(as_json ? "{\"name\": \"%s\", \"peer\": \"%s\", \"ratio\": %.3f, \"spread\": [%.3f, "
                     "%.3f], \"rate\": %.1f, \"peer_rate\": %.1f, \"unit\": \"%s\"}\n"
                   : "%-30s %-16s %6.2fx (%.2f to %.2f)  %.1f against %.1f %s\n",
           task->name, task->peer.name, ratios[rounds / 2], ratios[rounds / 4],
           ratios[3 * rounds / 4], task->work / ours[rounds / 2] / 1e9,
           task->work / peer[rounds / 2] / 1e9, task->unit);
    fflush(stdout);
}
