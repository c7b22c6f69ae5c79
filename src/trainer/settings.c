#include "trainer/settings.h"

#include "common/text.h"

enum { RECIPE_OPTIONS = 17, MAX_WIDTH = 65536 };

// An option of the recipe has a default for each model, or NULL if the model has no use for it.
typedef struct recipe_option {
    option common;
    const char *defaults[2];
} recipe_option;

typedef struct recipe_table {
    recipe_option all[RECIPE_OPTIONS];
} recipe_table;

// The model comes first, as the others depend on it.
static recipe_table recipe_options(train_settings *s) {
    return (recipe_table){{
        {{"model", OPTION_CHOICE, &s->model, "lstm|cnn", NULL, "the model"}, {"lstm", "lstm"}},
        {{"multi-label", OPTION_FLAG, &s->multi_label, NULL, NULL,
          "a row has any number of labels: a JSON list, or with | between them"},
         {"no", "no"}},
        {{"seed", OPTION_SEED, &s->seed, "N", NULL,
          "of the split, the initial weights, the shuffles and dropout"},
         {"60", "60"}},
        {{"valid-fraction", OPTION_FRACTION, &s->valid_millionths, "F", NULL,
          "share of the rows held out, without --valid"},
         {"0.2", "0.2"}},
        {{"min-count", OPTION_COUNT, &s->min_count, "N", NULL, "rarer words become unknown", 1,
          INT32_MAX},
         {"2"}},
        {{"max-tokens", OPTION_COUNT, &s->max_tokens, "N", NULL,
          "words kept from the start of a text", 1, MAX_WIDTH},
         {"70", "1000"}},
        {{"padding", OPTION_CHOICE, &s->padding, "front|back|none", NULL,
          "where a shorter text is padded; none with --bidirectional"},
         {"front"}},
        {{"embedding", OPTION_COUNT, &s->embedding, "N", NULL, "width of the embedding", 1,
          MAX_WIDTH},
         {"50", "64"}},
        {{"hidden", OPTION_COUNT, &s->hidden, "N", NULL, "units of the LSTM", 1, MAX_WIDTH},
         {"50"}},
        {{"layers", OPTION_COUNT, &s->layers, "N", NULL, "of the LSTM or the window encoder", 1,
          MAX_LAYERS},
         {"1", "2"}},
        {{"bidirectional", OPTION_FLAG, &s->bidirectional, NULL, NULL,
          "also read each text backward"},
         {"no"}},
        {{"buckets", OPTION_COUNT, &s->buckets, "N", NULL, "rows of the bag of words", 1, 1 << 24},
         {NULL, "16384"}},
        {{"dropout", OPTION_FRACTION, &s->dropout_millionths, "P", NULL,
          "share of the activations dropped in training"},
         {"0", "0.1"}},
        {{"batch", OPTION_COUNT, &s->batch, "N", NULL, "rows in a step", 1, 1 << 24},
         {"1024", "64"}},
        {{"micro-batch", OPTION_COUNT, &s->micro_batch, "N", NULL,
          "rows in each part of a step, which mpirun shares out; 0 is the whole step", 0, 1 << 24},
         {"0", "0"}},
        {{"lr", OPTION_FLOAT, &s->adam.learning_rate, "F", NULL, "Adam's learning rate"},
         {"0.01", "0.002"}},
        {{"patience", OPTION_COUNT, &s->patience, "N", NULL,
          "stop after N epochs without a lower validation loss; 0 never stops", 0, INT32_MAX},
         {"0", "0"}},
    }};
}

static char *help_with_defaults(const recipe_option *o) {
    const char *help = o->common.help, *lstm = o->defaults[MODEL_LSTM],
               *cnn = o->defaults[MODEL_CNN];
    const char *only = lstm && cnn ? "" : lstm ? "lstm: " : "cnn: ";
    if (o->common.type == OPTION_FLAG)
        return format_text("%s%s", only, help);
    if (lstm && cnn && strcmp(lstm, cnn) != 0)
        return format_text("%s (default: %s, or %s for cnn)", help, lstm, cnn);
    return format_text("%s%s (default: %s)", only, help, lstm ? lstm : cnn);
}

// Gives the options that the user left out the model's defaults.
static bool complete_recipe(train_settings *s, const recipe_table *recipe, const bool *given) {
    bool padding_given = false;
    for (size_t i = 0; i < RECIPE_OPTIONS; i++) {
        const recipe_option *o = &recipe->all[i];
        const char *initial = o->defaults[s->model];
        if (given[i] && !initial)
            return fail("--%s is not an option of --model %s", o->common.name,
                        s->model == MODEL_CNN ? "cnn" : "lstm");
        if (!given[i] && initial)
            parse_option_value(&o->common, initial);
        padding_given |= given[i] && o->common.value == &s->padding;
    }
    if (s->bidirectional && !padding_given)
        s->padding = PAD_NONE;
    return true;
}

int parse_train_settings(train_settings *s, int argc, char **argv) {
    *s = (train_settings){.adam = sb_adam_defaults(), .max_steps = INT64_MAX, .ranks.size = 1};
    const option run[] = {
        TABLE_OPTIONS(*s),
        {"label", OPTION_TEXT, &s->label_column, "COLUMN", "label", "column of the class"},
        {"valid", OPTION_TEXT, &s->valid_path, "FILE", NULL,
         "validate on this file, and train on all rows of the other"},
        {"label-separator", OPTION_TEXT, &s->label_separator, "C", NULL,
         "between a row's labels, with --multi-label (default: |)"},
        {"missing-labels", OPTION_TEXT, &s->missing_labels, "LABELS", NULL,
         "labels that stand for an empty cell, with commas between"},
        {"literal-labels", OPTION_FLAG, &s->literal_labels, NULL, NULL,
         "a label is a class even if it looks like a list or a missing value"},
        {"out", OPTION_TEXT, &s->out, "DIR", NULL,
         "write DIR/model.safetensors, and a checkpoint at the end and on Ctrl-C"},
        {"checkpoint-every", OPTION_COUNT, &s->checkpoint_every, "N", NULL,
         "also write a checkpoint every N steps", 1, INT64_MAX},
        {"resume", OPTION_FLAG, &s->resume, NULL, NULL, "go on from the checkpoint in DIR"},
        {"overwrite", OPTION_FLAG, &s->overwrite, NULL, NULL,
         "replace a run that is already in DIR"},
        {"epochs", OPTION_COUNT, &s->epochs, "N", "10", "passes over the training rows", 0,
         INT32_MAX},
        {"max-steps", OPTION_COUNT, &s->max_steps, "N", NULL, "stop after this many steps", 0,
         INT64_MAX},
        DEVICE_OPTION(s->device),
        {"trace", OPTION_TEXT, &s->trace_path, "FILE", NULL, "record digests for samebits diff"},
        {"trace-level", OPTION_CHOICE, &s->trace_level, "steps|ops", "steps",
         "each step's named tensors, or also every op"},
    };
    option options[COUNT_OF(run) + RECIPE_OPTIONS], *added = options + COUNT_OF(run);
    memcpy(options, run, sizeof run);
    const recipe_table recipe = recipe_options(s);
    bool given[RECIPE_OPTIONS] = {false};
    for (size_t i = 0; i < RECIPE_OPTIONS; i++) {
        added[i] = recipe.all[i].common;
        added[i].help = help_with_defaults(&recipe.all[i]);
        added[i].given = &given[i];
    }
    const command_line line = {
        .usage = "train FILE [OPTIONS]",
        .description = "Trains a text classifier on a CSV, TSV, JSON Lines or fastText file; - is "
                       "standard input. The\nlast line of output is the model's digest, which is "
                       "the same on every device.",
        .example = "train reviews.csv --text \"Title,Review Text\" --label Rating --out run/",
        OPTIONS(options),
        .operands = &s->path,
        .operand_count = 1};
    int status = parse_command_line(&line, argc, argv);
    for (size_t i = 0; i < RECIPE_OPTIONS; i++)
        free((char *)added[i].help);
    if (status != KEEP_GOING)
        return status;
    if (!complete_recipe(s, &recipe, given))
        return EXIT_USAGE;
    if (s->valid_path)
        s->valid_millionths = 0;
    bool ok = s->out || !(s->resume || s->checkpoint_every) ||
              fail("--resume and --checkpoint-every need --out");
    ok = ok && (!(s->resume && s->overwrite) || fail("give --resume or --overwrite, not both"));
    ok = ok && (!s->label_separator || (s->multi_label && strlen(s->label_separator) == 1) ||
                fail("--label-separator takes one ASCII character, and needs --multi-label"));
    ok = ok && (!s->missing_labels || is_utf8(s->missing_labels) ||
                fail("--missing-labels is not UTF-8"));
    return ok ? KEEP_GOING : EXIT_USAGE;
}

json_t *recipe_of(const train_settings *settings, const char *prefix) {
    train_settings copy = *settings;
    const recipe_table table = recipe_options(&copy);
    json_t *recipe = checked(json_object());
    for (const recipe_option *o = table.all; o < table.all + RECIPE_OPTIONS; o++) {
        char *value = option_value_text(&o->common),
             *key = format_text("%s%s", prefix, o->common.name);
        if (o->defaults[settings->model])
            json_object_set_new(recipe, key, json_string(value));
        free(key);
        free(value);
    }
    return recipe;
}

bool read_recipe(train_settings *settings, const json_t *metadata, const char *path) {
    const recipe_table table = recipe_options(settings);
    for (const recipe_option *o = table.all; o < table.all + RECIPE_OPTIONS; o++) {
        char *key = format_text(SETTING_PREFIX "%s", o->common.name);
        const char *value = text_member(metadata, key), *initial = o->defaults[settings->model];
        free(key);
        // A file from before an option existed was made with its default.
        if (initial && !parse_option_value(&o->common, value ? value : initial))
            return fail("that setting is in %s, which is damaged or from a later samebits", path);
    }
    return true;
}
