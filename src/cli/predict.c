// samebits predict prints a saved model's label and score for each row of a file.
#include "cli/commands.h"
#include "trainer/model.h"

#include <csv.h>
#include <unistd.h>

enum { FORMAT_CSV, FORMAT_JSONL };

typedef struct predictor {
    model net;
    sb_tape *tape;
    int format;
    bool all_scores;
} predictor;

// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
static void append_cell(buffer *line, const char *prefix, const char *text) {
    char *end = NULL;
    strtod(text, &end);
    bool is_formula = !*prefix && strchr("=+-@\t", *text) && *end;
    char *cell = format_text("%s%s%s", is_formula ? "'" : "", prefix, text);
    size_t length = strlen(cell);
    buffer_append(line, ",", 1);
    if (strcspn(cell, ",;\"\n\r\t") == length) {
        buffer_append(line, cell, length);
    } else {
        size_t quoted = csv_write(NULL, 0, cell, length);
        csv_write(buffer_append(line, NULL, quoted), quoted, cell, length);
    }
    free(cell);
}

static void print_record(const char *record) {
    if (isatty(STDOUT_FILENO))
        print_line(stdout, "%s", record);
    else
        puts(record);
}

static void print_csv_header(const predictor *p) {
    buffer line = {0};
    buffer_printf(&line, "line,%s", p->net.settings->multi_label ? "labels" : "label,score");
    for (int32_t c = 0; p->all_scores && c < string_set_size(&p->net.labels); c++)
        append_cell(&line, "score:", string_set_at(&p->net.labels, c));
    print_record(line.bytes);
    buffer_free(&line);
}

// Both formats give a score nine digits, from which its bits can be recovered.
static char *csv_record(const predictor *p, size_t line, const float *logits, const float *scores) {
    const bool multi_label = p->net.settings->multi_label;
    const int32_t classes = string_set_size(&p->net.labels), best = best_class(logits, classes);
    buffer record = {0}, chosen = {0};
    for (int32_t c = 0; c < classes; c++)
        if (multi_label ? is_chosen(logits[c]) : c == best)
            buffer_printf(&chosen, "%s%s", chosen.size ? "|" : "",
                          string_set_at(&p->net.labels, c));
    buffer_printf(&record, "%zu", line);
    append_cell(&record, "", chosen.size ? chosen.bytes : "");
    if (!multi_label)
        buffer_printf(&record, ",%.9g", (double)scores[best]);
    for (int32_t c = 0; p->all_scores && c < classes; c++)
        buffer_printf(&record, ",%.9g", (double)scores[c]);
    buffer_free(&chosen);
    return record.bytes;
}

static char *json_record(const predictor *p, size_t line, const float *logits,
                         const float *scores) {
    const string_set *labels = &p->net.labels;
    const int32_t classes = string_set_size(labels), best = best_class(logits, classes);
    json_t *row =
        checked(p->net.settings->multi_label
                    ? json_pack("{sI s[]}", "line", (json_int_t)line, "labels")
                    : json_pack("{sI ss sf}", "line", (json_int_t)line, "label",
                                string_set_at(labels, best), "score", (double)scores[best]));
    if (p->all_scores)
        json_object_set_new(row, "scores", json_object());
    for (int32_t c = 0; c < classes; c++) {
        const char *label = string_set_at(labels, c);
        if (p->net.settings->multi_label && is_chosen(logits[c]))
            json_array_append_new(json_object_get(row, "labels"), json_string(label));
        if (p->all_scores)
            json_object_set_new(json_object_get(row, "scores"), label, json_real(scores[c]));
    }
    char *record = checked(json_dumps(row, JSON_REAL_PRECISION(9)));
    json_decref(row);
    return record;
}

static bool print_row(const predictor *p, size_t line, const float *logits, const float *scores) {
    for (int32_t c = 0; c < string_set_size(&p->net.labels); c++)
        if (!(scores[c] >= 0))
            return fail("the model's scores for line %zu are not numbers", line);
    char *record = (p->format == FORMAT_CSV ? csv_record : json_record)(p, line, logits, scores);
    print_record(record);
    free(record);
    return true;
}

static bool predict_batch(predictor *p, row_list batch) {
    sb_tape_reset(p->tape);
    sb_node node = model_forward(&p->net, p->tape, batch, 0, 0);
    float *scores = read_floats(&p->net, p->tape,
                                p->net.settings->multi_label ? sb_tape_sigmoid(p->tape, node)
                                                             : sb_tape_softmax(p->tape, node, 1));
    float *logits = scores ? read_floats(&p->net, p->tape, node) : NULL;
    size_t classes = (size_t)string_set_size(&p->net.labels);
    bool ok = logits != NULL;
    for (size_t i = 0; ok && i < (size_t)batch.count; i++)
        ok = print_row(p, corpus_example(p->net.texts, batch.rows[i])->line, logits + i * classes,
                       scores + i * classes);
    free(scores);
    free(logits);
    return ok;
}

static bool predict_all(predictor *p, int64_t batch) {
    int32_t total = corpus_size(p->net.texts), *rows = allocate((size_t)total, sizeof *rows);
    for (int32_t i = 0; i < total; i++)
        rows[i] = i;
    if (p->format == FORMAT_CSV)
        print_csv_header(p);
    bool ok = true;
    for (int64_t index = 0; ok && index * batch < total; index++)
        ok = predict_batch(p, batch_at((row_list){.rows = rows, .count = total}, batch, index));
    free(rows);
    return ok;
}

int command_predict(int argc, char **argv) {
    train_settings settings = {0};
    predictor p = {0};
    int64_t batch = 0;
    const char *operands[2];
    const option options[] = {
        TABLE_OPTIONS(settings),
        {"format", OPTION_CHOICE, &p.format, "csv|jsonl", "csv", "of the output"},
        {"all-scores", OPTION_FLAG, &p.all_scores, NULL, NULL,
         "also give the score of every class"},
        {"batch", OPTION_COUNT, &batch, "N", "1024", "rows at a time; changes no score", 1,
         1 << 24},
        DEVICE_OPTION(settings.device),
    };
    const command_line line = {
        .usage = "predict DIR FILE [OPTIONS]",
        .description =
            "Prints the line number, label and score for each row of FILE, with the model in DIR.",
        .example = "predict run/ new.csv --text \"Title,Review Text\" > labels.csv",
        OPTIONS(options),
        .operands = operands,
        .operand_count = 2};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    settings.path = operands[1];
    saved_file file;
    corpus texts = {0};
    sb_context *context = NULL;
    bool ok = read_saved_file(&file, operands[0], MODEL_FILE, "model") &&
              read_recipe(&settings, file.parsed.metadata, file.path) &&
              read_texts(&texts, &settings) && (context = open_device(settings.device)) &&
              model_load(&p.net, context, &settings, &texts, &file) &&
              succeeded(context, sb_tape_create(&p.tape, context)) && predict_all(&p, batch);
    sb_tape_destroy(p.tape);
    model_free(&p.net);
    sb_context_close(context);
    corpus_free(&texts);
    saved_file_free(&file);
    return ok ? 0 : 1;
}
