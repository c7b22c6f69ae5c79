// Holds the options of samebits train, and stores in files those that decide the weights.
#pragma once

#include "common/json.h"
#include "common/options.h"
#include "trainer/ranks.h"

enum { MAX_LAYERS = 16 };
enum { MODEL_LSTM, MODEL_CNN };
enum { PAD_FRONT, PAD_BACK, PAD_NONE };

typedef struct train_settings {
    // These are the recipe, which with the data decides the weights after any number of steps.
    int model, padding;
    uint64_t seed;
    int64_t batch, max_tokens, min_count, embedding, hidden, valid_millionths, patience;
    int64_t micro_batch, layers, buckets, dropout_millionths;
    bool bidirectional, multi_label;
    sb_adam_settings adam;
    // These say how long to run.
    int64_t epochs, max_steps, checkpoint_every;
    // These say where the files are, how to read them, and what computes.
    const char *path, *valid_path, *text_columns, *label_column, *encoding, *device, *out,
        *trace_path;
    const char *delimiter, *label_separator, *missing_labels;
    int trace_level;
    bool overwrite, resume, no_header, literal_labels;
    rank_info ranks;
} train_settings;

// Returns KEEP_GOING or an exit status, like parse_command_line.
int parse_train_settings(train_settings *settings, int argc, char **argv);

// The recipe's keys in a saved file start with this.
#define SETTING_PREFIX "setting."

// Returns the chosen model's recipe as strings, each under the prefix and its option's name.
json_t *recipe_of(const train_settings *settings, const char *prefix);
// Sets the recipe from a saved file's metadata.
bool read_recipe(train_settings *settings, const json_t *metadata, const char *path);

// train and predict both read a table by these options.
// clang-format off
#define TABLE_OPTIONS(settings) \
    {"text", OPTION_TEXT, &(settings).text_columns, "COLUMNS", "text", \
     "columns to join into the text, with commas between"}, \
    {"encoding", OPTION_TEXT, &(settings).encoding, "NAME", NULL, \
     "of files without a byte-order mark, such as WINDOWS-1252 (default: UTF-8)"}, \
    {"no-header", OPTION_FLAG, &(settings).no_header, NULL, NULL, \
     "the first row is data, and columns go by number from 1"}, \
    {"delimiter", OPTION_TEXT, &(settings).delimiter, "C", NULL, \
     "with --no-header (default: tab if line 1 has one, else a comma)"}
// clang-format on
