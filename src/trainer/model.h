// A text classifier: what its two designs share.
#pragma once

#include "trainer/corpus.h"
#include "trainer/model_file.h"

// Each use of random numbers has its own Philox streams.
typedef enum random_use { RANDOM_SPLIT, RANDOM_WEIGHTS, RANDOM_SHUFFLE, RANDOM_DROPOUT } random_use;

static inline sb_random random_stream(const train_settings *settings, random_use use,
                                      int64_t index) {
    return (sb_random){settings->seed, (uint64_t)use << 56 | (uint64_t)index, 0};
}

typedef struct model {
    sb_context *context;
    const train_settings *settings;
    const corpus *texts;
    string_set vocabulary, labels; // only the LSTM has a vocabulary
    int32_t *tokens;               // what the design makes of each word of the corpus
    sb_parameters *parameters;
    sb_segments *segments; // of the last batch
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

// Logits [rows, classes], on a tape that was just reset. `step` is the training step, from 1, or 0
// for no dropout; `part` numbers its micro-batches.
sb_node model_forward(model *m, sb_tape *tape, row_list batch, int64_t step, int64_t part);
int64_t model_weight_count(const model *m);
// The words of a row that the model reads.
size_t model_word_count(const model *m, int32_t row);

// The values of a node on the host, or NULL with the cause printed. Free them.
float *read_floats(const model *m, sb_tape *tape, sb_node node);
// For one label: the first of the highest logits.
int32_t best_class(const float *logits, int32_t classes);
// For several: whether a logit is above 0, and so its score above one half.
bool is_chosen(float logit);
// Host values on the tape, or a failure there.
sb_tensor upload_to_tape(sb_tape *tape, sb_dtype dtype, const void *values, int rank,
                         const int64_t *shape);
