// The classifier: an embedding, an LSTM, and a linear layer on its last state. Its parameters have
// PyTorch's names and shapes.
#ifndef SB_CLI_MODEL_H
#define SB_CLI_MODEL_H

#include "cli/train/model_file.h"
#include "cli/train/vocabulary.h"

// Each use of random numbers has its own Philox streams.
typedef enum random_use { RANDOM_SPLIT, RANDOM_WEIGHTS, RANDOM_SHUFFLE } random_use;

static inline sb_random random_stream(const train_settings *settings, random_use use,
                                      int64_t index) {
    return (sb_random){settings->seed, (uint64_t)use << 56 | (uint64_t)index, 0};
}

typedef struct model {
    sb_context *context;
    const train_settings *settings;
    const corpus *texts;
    string_set vocabulary, labels;
    int32_t *tokens; // of each word of the corpus
    sb_parameters *parameters;
} model;

// Some rows of the corpus.
typedef struct row_list {
    const int32_t *rows;
    int32_t count;
} row_list;

// Batch number `index` of that size; the last may be shorter.
row_list batch_at(row_list all, int64_t size, int64_t index);

// These two print the cause if they return false. Free the model either way.
// Builds the vocabulary from the training rows, and draws the weights.
bool model_create(model *m, sb_context *context, const train_settings *settings,
                  const corpus *texts, row_list training);
bool model_load(model *m, sb_context *context, const train_settings *settings, const corpus *texts,
                const saved_file *file);
void model_free(model *m);

// The batch's tokens, [max_tokens, rows] on the host. Free it.
int32_t *model_tokens(const model *m, row_list batch);
// Logits [rows, classes].
sb_node model_forward(const model *m, sb_tape *tape, row_list batch);

// Each row's class of the highest logit. Prints the cause, or the tape's, if it returns false.
bool read_best_classes(int32_t *classes, const model *m, sb_tape *tape, sb_node logits);

// Integers on the tape, or a failure there.
sb_tensor upload_integers(sb_tape *tape, const int32_t *values, int rank, const int64_t *shape);

#endif
