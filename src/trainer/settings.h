// What samebits train is told.
#pragma once

#include "common/options.h"
#include "trainer/ranks.h"

#include <jansson.h>

enum { MAX_LAYERS = 16 };
enum { MODEL_LSTM, MODEL_CNN };
enum { PAD_FRONT, PAD_BACK, PAD_NONE };

typedef struct train_settings {
    // The recipe: with the data, it decides the weights after any number of steps.
    int model, padding;
    uint64_t seed;
    int64_t batch, max_tokens, min_count, embedding, hidden, valid_millionths, patience;
    int64_t micro_batch, layers, buckets, dropout_millionths;
    bool bidirectional, multi_label;
    sb_adam_settings adam;
    // How long to run.
    int64_t epochs, max_steps, checkpoint_every;
    // Where things are.
    const char *path, *valid_path, *text_columns, *label_column, *encoding, *device, *out,
        *trace_path;
    const char *delimiter, *label_separator, *missing_labels;
    int trace_level;
    bool overwrite, resume, no_header, literal_labels;
    job ranks;
} train_settings;

// Returns KEEP_GOING or an exit status, like parse_command_line.
int parse_train_settings(train_settings *settings, int argc, char **argv);

// Of the recipe's keys in a saved file.
#define SETTING_PREFIX "setting."

// The recipe of the chosen model, as an object from option names, after the prefix, to the text of
// their values.
json_t *recipe_of(const train_settings *settings, const char *prefix);
// Sets the recipe from a saved file's metadata. Prints the cause if it returns false.
bool read_recipe(train_settings *settings, const json_t *metadata, const char *path);

#define TEXT_OPTION(settings)                                                                      \
    {                                                                                              \
        "text", OPTION_TEXT, &(settings).text_columns, "COLUMNS", "text",                          \
            "columns to join into the text, with commas between"                                   \
    }
#define NO_HEADER_OPTION(settings)                                                                 \
    {                                                                                              \
        "no-header", OPTION_FLAG, &(settings).no_header, NULL, NULL,                               \
            "the first row is data, and columns go by number from 1"                               \
    }
#define DELIMITER_OPTION(settings)                                                                 \
    {                                                                                              \
        "delimiter", OPTION_TEXT, &(settings).delimiter, "C", NULL,                                \
            "with --no-header (default: tab if line 1 has one, else a comma)"                      \
    }
#define ENCODING_OPTION(settings)                                                                  \
    {                                                                                              \
        "encoding", OPTION_TEXT, &(settings).encoding, "NAME", NULL,                               \
            "of the files (default: UTF-8, UTF-16 or Windows-1252, as found)"                      \
    }
