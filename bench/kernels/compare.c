// Checks and times samebits against a baseline.
#include "common/clock.h"
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 15, FEW_ROUNDS = 5 };

void must_agree(const char *other, const float *ours, const float *theirs, size_t count,
                double tolerance) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs((double)ours[i]));
    for (size_t i = 0; i < count; i++) {
        if (!(fabs((double)ours[i] - (double)theirs[i]) <= tolerance * largest)) {
            note("%s gives %g at element %zu, and samebits %g", other, (double)theirs[i], i,
                 (double)ours[i]);
            exit(1);
        }
    }
}

// The pause lets the other side's threads stop spinning, and the untimed run wakes this side's. On
// a GPU no threads spin, and a pause would only let its clock fall.
static double time_one(const bench *b, void (*run)(void *), void *state) {
    if (b->on_cpu)
        nanosleep(&(struct timespec){.tv_nsec = 120000000}, NULL);
    run(state);
    double start = seconds_now();
    int runs = 0;
    for (; runs == 0 || seconds_now() - start < 0.05; runs++)
        run(state);
    return (seconds_now() - start) / runs;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void compare(const bench *b, const workload *work, baseline other) {
    double ours[ROUNDS], theirs[ROUNDS], ratios[ROUNDS];
    size_t rounds = other.is_slow ? FEW_ROUNDS : ROUNDS;
    for (size_t round = 0; round < rounds; round++) {
        ours[round] = time_one(b, work->run, work->state);
        theirs[round] = time_one(b, other.run, work->state);
        ratios[round] = theirs[round] / ours[round];
    }
    qsort(ours, rounds, sizeof(double), ascending);
    qsort(theirs, rounds, sizeof(double), ascending);
    qsort(ratios, rounds, sizeof(double), ascending);
    printf(
        b->as_json ? "{\"name\": \"%s\", \"baseline\": \"%s\", \"ratio\": %.3f, \"spread\": [%.3f, "
                     "%.3f], \"rate\": %.1f, \"baseline_rate\": %.1f, \"unit\": \"%s\"}\n"
                   : "%-30s %-16s %6.2fx (%.2f to %.2f)  %.1f against %.1f %s\n",
        work->name, other.name, ratios[rounds / 2], ratios[rounds / 4], ratios[3 * rounds / 4],
        work->amount / ours[rounds / 2] / 1e9, work->amount / theirs[rounds / 2] / 1e9, work->unit);
    fflush(stdout);
}
