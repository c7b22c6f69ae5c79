// A model is a text classifier with one of two architectures, an LSTM or a CNN.
#pragma once

#include "trainer/corpus.h"
#include "trainer/model_file.h"

// Each use of random numbers has its own Philox streams.
typedef enum random_use { RANDOM_SPLIT, RANDOM_WEIGHTS, RANDOM_SHUFFLE, RANDOM_DROPOUT } random_use;

static inline sb_random random_stream(const train_settings *settings, random_use use,
                                      int64_t index) {
    return (sb_random){.seed = settings->seed, .stream = (uint64_t)use << 56 | (uint64_t)index};
}

typedef struct model {
    sb_context *context;
    const train_settings *settings;
    const corpus *texts;
    string_set vocabulary, labels; // only the LSTM has a vocabulary
    int32_t *tokens;               // for each word of the corpus, the LSTM's token or the CNN's ids
    sb_parameters *parameters;
    sb_segments *segments; // of the last batch
} model;

// A row list has indices into the corpus.
typedef struct row_list {
    const int32_t *rows;
    int32_t count;
} row_list;

// Returns the batch at that index. The last batch may be shorter than `size`.
row_list batch_at(row_list all, int64_t size, int64_t index);

// A new model gets random weights. Free a model also if one of these two fails.
bool model_create(model *m, sb_context *context, const train_settings *settings,
                  const corpus *texts, row_list training);
bool model_load(model *m, sb_context *context, const train_settings *settings, const corpus *texts,
                const saved_file *file);
void model_free(model *m);

// Returns logits [rows, classes], on a tape that was just reset. `step` is the training step, from
// 1, or 0 for no dropout; `part` numbers its micro-batches.
sb_node model_forward(model *m, sb_tape *tape, row_list batch, int64_t step, int64_t part);
int64_t model_weight_count(const model *m);

// Returns a node's values on the host, for the caller to free.
float *read_floats(const model *m, sb_tape *tape, sb_node node);
// A model of one label predicts the class with the highest logit, or the first of several.
int32_t best_class(const float *logits, int32_t classes);
// A multi-label model chooses each class whose logit is above 0, and so its score above one half.
bool is_chosen(float logit);
