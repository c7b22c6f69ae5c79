// Gives the two architectures, in lstm.c and cnn.c, their parameters and their common layers.
#pragma once

#include "trainer/model.h"

enum { PADDING_TOKEN = 0, UNKNOWN_TOKEN = 1 };

// TOKEN_NORMAL is a standard normal distribution, with a zero row for PADDING_TOKEN.
typedef enum initial_values { CONSTANT, UNIFORM, TOKEN_NORMAL } initial_values;

// A builder loads parameters from a file, or initialises them. After a failure it adds no more.
typedef struct model_builder {
    model *net;
    const saved_file *file; // NULL for a new model
    row_list training;      // the rows that give a new LSTM its vocabulary
    bool ok;
} model_builder;

// Adds a matrix, or a vector if `columns` is 0. `size` is the constant, or the bound of UNIFORM.
void add_parameter(model_builder *builder, initial_values kind, float size, int64_t rows,
                   int64_t columns, const char *name_format, ...) PRINTF_LIKE(6);

// A forward pass takes the parameters in the order in which they were added.
typedef struct model_pass {
    model *net;
    sb_tape *tape;
    row_list batch;
    size_t parameters_taken;
    float dropout;
    sb_random source;
} model_pass;

sb_node next_parameter(model_pass *pass);
// Takes the next two parameters as the weight and the bias.
sb_node apply_linear(model_pass *pass, sb_node x);
sb_node apply_dropout(model_pass *pass, sb_node x);

// Returns the number of a row's words that the model reads.
size_t model_word_count(const model *m, int32_t row);
// Copies host values into a tensor on the tape. A failure is recorded on the tape.
sb_tensor upload_to_tape(sb_tape *tape, sb_dtype dtype, const void *values, int rank,
                         const int64_t *shape);

// Building also sets the model's tokens.
void build_lstm(model_builder *builder);
void build_cnn(model_builder *builder);
sb_node run_lstm(model_pass *pass);
sb_node run_cnn(model_pass *pass);

// Returns the batch's tokens, [steps, rows] on the host, for the caller to free.
int32_t *lstm_tokens(const model *m, row_list batch, size_t steps);
