#include "cli/train/settings.h"

#include <stdlib.h>

enum { MAX_OPTIONS = 40, MAX_WIDTH = 65536 };

typedef struct option_table {
    option options[MAX_OPTIONS];
    size_t count;
} option_table;

static void add_options(option_table *table, const option *options, size_t count) {
    for (size_t i = 0; i < count && table->count < MAX_OPTIONS; i++)
        table->options[table->count++] = options[i];
}

static void add_recipe(option_table *table, train_settings *s) {
    const option options[] = {
        {"model", OPTION_CHOICE, &s->model, "lstm", "lstm", "the model"},
        {"seed", OPTION_SEED, &s->seed, "N", "60",
         "of the split, the initial weights and the shuffles"},
        {"valid-fraction", OPTION_FRACTION, &s->valid_millionths, "F", "0.2",
         "share of the rows held out, without --valid"},
        {"min-count", OPTION_COUNT, &s->min_count, "N", "2", "rarer words become unknown", 1,
         INT32_MAX},
        {"max-tokens", OPTION_COUNT, &s->max_tokens, "N", "70",
         "words kept from the start of a text", 1, MAX_WIDTH},
        {"padding", OPTION_CHOICE, &s->padding, "front|back", "front",
         "where a shorter text is padded"},
        {"embedding", OPTION_COUNT, &s->embedding, "N", "50", "width of the embedding", 1,
         MAX_WIDTH},
        {"hidden", OPTION_COUNT, &s->hidden, "N", "50", "units of the LSTM", 1, MAX_WIDTH},
        {"batch", OPTION_COUNT, &s->batch, "N", "1024", "rows in a step", 1, 1 << 24},
        {"lr", OPTION_FLOAT, &s->adam.learning_rate, "F", "0.01", "Adam's learning rate"},
        {"patience", OPTION_COUNT, &s->patience, "N", "0",
         "stop after N epochs without a lower validation loss; 0 never stops", 0, INT32_MAX},
    };
    add_options(table, options, COUNT_OF(options));
}

int parse_train_settings(train_settings *s, int argc, char **argv) {
    *s = (train_settings){.adam = sb_adam_defaults(), .max_steps = INT64_MAX};
    const option run[] = {
        TEXT_OPTION(*s),
        {"label", OPTION_TEXT, &s->label_column, "COLUMN", "label", "column of the class"},
        {"valid", OPTION_TEXT, &s->valid_path, "FILE", NULL,
         "validate on this file, and train on all rows of the other"},
        ENCODING_OPTION(*s),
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
    option_table table = {0};
    add_options(&table, run, COUNT_OF(run));
    add_recipe(&table, s);
    const command_line line = {
        "train FILE [OPTIONS]",
        "Trains a text classifier on a CSV, TSV or JSON Lines file; - is standard input. The last "
        "line of\noutput is the model's digest, which is the same on every device.",
        "train reviews.csv --text \"Title,Review Text\" --label Rating --out run/",
        table.options,
        table.count,
        &s->path,
        1};
    int status = parse_command_line(&line, argc, argv);
    if (s->valid_path)
        s->valid_millionths = 0;
    if (status != KEEP_GOING)
        return status;
    bool ok = s->out || !(s->resume || s->checkpoint_every) ||
              fail("--resume and --checkpoint-every need --out");
    ok = ok && (!(s->resume && s->overwrite) || fail("give --resume or --overwrite, not both"));
    return ok ? KEEP_GOING : EXIT_USAGE;
}

json_t *recipe_of(const train_settings *settings, const char *prefix) {
    train_settings copy = *settings;
    option_table table = {0};
    add_recipe(&table, &copy);
    json_t *recipe = checked(json_object());
    for (size_t i = 0; i < table.count; i++) {
        char *value = option_value_text(&table.options[i]);
        char *key = format_text("%s%s", prefix, table.options[i].name);
        json_object_set_new(recipe, key, json_string(value));
        free(key);
        free(value);
    }
    return recipe;
}

bool read_recipe(train_settings *settings, const json_t *metadata, const char *path) {
    option_table table = {0};
    add_recipe(&table, settings);
    for (const option *o = table.options; o < table.options + table.count; o++) {
        char *key = format_text(SETTING_PREFIX "%s", o->name);
        const char *value = json_string_value(json_object_get(metadata, key));
        free(key);
        // A file from before an option existed was made with its default.
        if (!parse_option_value(o, value ? value : o->initial))
            return fail("that setting is in %s, which is damaged or from a later samebits", path);
    }
    return true;
}
