// What model.c and the designs in lstm_design.c and cnn_design.c ask of each other.
#pragma once

#include "trainer/model.h"

typedef enum initial_values { CONSTANT, UNIFORM, TOKEN_NORMAL } initial_values;

// TOKEN_NORMAL is a standard normal with a zero row for padding.
typedef struct parameter_plan {
    initial_values kind;
    float size;            // the constant, or the bound
    int64_t rows, columns; // without columns, a vector
} parameter_plan;

// Adds parameters from a file, or without one draws them. The first failure sticks.
typedef struct model_builder {
    model *net;
    const saved_file *file;
    bool ok;
} model_builder;

void add_parameter(model_builder *builder, parameter_plan plan, const char *name_format, ...)
    PRINTF_LIKE(3);

// One forward pass. It takes the parameters in the order in which they were added.
typedef struct model_pass {
    model *net;
    sb_tape *tape;
    row_list batch;
    size_t parameters_taken;
    float dropout;
    sb_random source;
} model_pass;

sb_node next_parameter(model_pass *pass);
// With the next two parameters.
sb_node apply_linear(model_pass *pass, sb_node x);
sb_node apply_dropout(model_pass *pass, sb_node x);

// Building also sets the model's tokens.
void build_lstm(model_builder *builder);
void build_cnn(model_builder *builder);
sb_node run_lstm(model_pass *pass);
sb_node run_cnn(model_pass *pass);

// The batch's tokens, [steps, rows] on the host. Free them.
int32_t *lstm_tokens(const model *m, row_list batch, size_t steps);
