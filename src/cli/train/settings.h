// What samebits train is told.
#ifndef SB_CLI_SETTINGS_H
#define SB_CLI_SETTINGS_H

#include "cli/options.h"

#include <jansson.h>

enum { PAD_FRONT, PAD_BACK };

typedef struct train_settings {
    // The recipe: with the data, it decides the weights after any number of steps.
    int model, padding;
    uint64_t seed;
    int64_t batch, max_tokens, min_count, embedding, hidden, valid_millionths;
    sb_adam_settings adam;
    // How long to run.
    int64_t epochs, max_steps;
    // Where things are.
    const char *path, *valid_path, *text_columns, *label_column, *encoding, *device, *out,
        *trace_path;
    int trace_level;
    bool overwrite;
} train_settings;

// Returns KEEP_GOING or an exit status, like parse_command_line.
int parse_train_settings(train_settings *settings, int argc, char **argv);

// The recipe as an object from option names to the text of their values.
json_t *recipe_of(const train_settings *settings);

#endif
