// One training run. Functions that return false have printed the cause.
#ifndef SB_CLI_TRAINER_H
#define SB_CLI_TRAINER_H

#include "cli/train/model.h"

typedef struct trainer {
    sb_context *context;
    const train_settings *settings;
    const corpus *texts;
    sb_trace *trace; // may be NULL
    sb_tape *tape;
    model net;
    int32_t *split;    // all rows: the training ones, then the validation ones
    int32_t *shuffled; // the training rows in the order of this epoch
    row_list training, validation;
    int64_t steps; // done so far
} trainer;

// Sums over some batches, for display.
typedef struct tally {
    double loss;
    int64_t correct, rows;
} tally;

// Splits the rows and creates the model. Free the trainer either way.
bool trainer_create(trainer *t, sb_context *context, const train_settings *settings,
                    const corpus *texts, sb_trace *trace);
void trainer_free(trainer *t);

int64_t trainer_steps_per_epoch(const trainer *t);
// The rows of the next step. Shuffles at the start of an epoch.
bool trainer_next_batch(trainer *t, row_list *batch);
bool trainer_step(trainer *t, row_list batch, tally *sums);
bool trainer_validate(trainer *t, tally *sums);

// The contents of model.safetensors.
bool trainer_serialise(const trainer *t, buffer *contents);

#endif
