// One training run. Functions that return false have printed the cause.
#pragma once

#include "trainer/model.h"

// Sums over some batches. Each term is exact in double, and they add up in a fixed order.
typedef struct tally {
    double loss;
    int64_t rows;
    int64_t correct, possible; // their ratio is the accuracy, or with several labels the micro F1
} tally;

// With --patience: the end of the epoch with the lowest validation loss so far.
typedef struct best_epoch {
    int64_t steps; // 0 before the first
    double loss;
    sb_tensor *weights; // one for each parameter
} best_epoch;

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
    int64_t shuffled_epoch;
    sb_tensor gradients; // with --micro-batch: of all parameters in a row
    uint64_t bytes_sent; // to other ranks, in the last step
    tally epoch;         // of the steps of this epoch
    best_epoch best;
    sha256_text data_digest, validation_digest;
    sha256_text resumed_from; // the checkpoint's seal, or empty
} trainer;

// Splits the rows and creates the model. Free the trainer either way.
bool trainer_create(trainer *t, sb_context *context, const train_settings *settings,
                    const corpus *texts, sb_trace *trace);
void trainer_free(trainer *t);

int64_t trainer_steps_per_epoch(const trainer *t);
// By --epochs and --max-steps.
int64_t trainer_last_step(const trainer *t);
// The rows of the next step.
bool trainer_next_batch(trainer *t, row_list *batch);
bool trainer_step(trainer *t, row_list batch, tally *sums);
bool trainer_validate(trainer *t, tally *sums);

// Call at the end of an epoch, with its validation.
bool trainer_note_epoch(trainer *t, const tally *validation);
bool trainer_is_out_of_patience(const trainer *t);

// The contents of the model's file: with --patience, of the best epoch.
bool trainer_serialise(const trainer *t, buffer *contents);
