// A trainer holds the state of one run. step.c makes its steps, and checkpoint.c saves it.
#pragma once

#include "trainer/model.h"

// A tally has sums over some batches. Each term is exact in double, and their order is fixed.
typedef struct tally {
    double loss;
    int64_t rows;
    int64_t correct, possible; // their ratio is the accuracy, or with several labels the micro F1
} tally;

// --patience keeps the end of the epoch with the lowest validation loss so far.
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
    sb_tensor gradients; // with --micro-batch: of all parameters, as one vector
    uint64_t bytes_sent; // to other ranks, in the last step
    tally epoch;         // of the steps of this epoch
    best_epoch best;
    sha256_text data_digest, validation_digest;
    sha256_text resumed_from; // the checkpoint's seal, or empty
} trainer;

// Splits the rows and creates the model. Free the trainer also after a failure.
bool trainer_create(trainer *t, sb_context *context, const train_settings *settings,
                    const corpus *texts, sb_trace *trace);
void trainer_free(trainer *t);

int64_t trainer_steps_per_epoch(const trainer *t);
// Returns the step at which --epochs or --max-steps ends the run.
int64_t trainer_last_step(const trainer *t);
// Gives the rows of the next step, and shuffles them at the start of an epoch.
bool trainer_next_batch(trainer *t, row_list *batch);
bool trainer_step(trainer *t, row_list batch, tally *sums);
bool trainer_validate(trainer *t, tally *sums);

// Keeps the weights for --patience if the epoch that just ended has the best validation so far.
bool trainer_note_epoch(trainer *t, const tally *validation);
bool trainer_is_out_of_patience(const trainer *t);

// Gives the contents of the model's file. With --patience it has the best epoch's weights.
bool trainer_serialise(const trainer *t, buffer *contents);

// Both use the checkpoint in --out. Restoring needs a new trainer of the same data and settings.
bool write_checkpoint(const trainer *t);
bool restore_checkpoint(trainer *t);
