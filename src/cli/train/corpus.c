#include "cli/train/corpus.h"

#include "cli/files/file.h"
#include "cli/files/table.h"
#include "cli/files/text.h"
#include "cli/train/words.h"

#include <stdlib.h>
#include <string.h>

int32_t corpus_size(const corpus *texts) {
    return (int32_t)(texts->examples.size / sizeof(example));
}

const example *corpus_example(const corpus *texts, int32_t row) {
    return (const example *)(const void *)texts->examples.bytes + row;
}

const int32_t *corpus_words(const corpus *texts, const example *row) {
    return (const int32_t *)(const void *)texts->word_numbers.bytes + row->first_word;
}

void corpus_free(corpus *texts) {
    string_set_free(&texts->words);
    string_set_free(&texts->labels);
    buffer_free(&texts->word_numbers);
    buffer_free(&texts->examples);
}

typedef enum label_rule { ANY_LABEL, KNOWN_LABELS, NO_LABELS } label_rule;

typedef struct corpus_reader {
    corpus *texts;
    const char *name;
    size_t text_columns; // the label comes after them
    label_rule labels;
    size_t unlabelled, first_unlabelled;
} corpus_reader;

// A column of whole numbers that passed through floats has 5.0 for 5.
static char *tidy_label(const char *cell) {
    char *label = tidy_text(cell), *digits = label + (*label == '-');
    char *end = digits + strspn(digits, "0123456789");
    if (end > digits && strcmp(end, ".0") == 0)
        *end = 0;
    return label;
}

static bool add_example(corpus_reader *reader, const char *const *cells, const char *label,
                        size_t line) {
    corpus *texts = reader->texts;
    if (strchr(label, LIST_SEPARATOR))
        return fail("%s, line %zu: the row has several labels", reader->name, line);
    example row = {.first_word = texts->word_numbers.size / sizeof(int32_t), .line = line};
    row.label = reader->labels == KNOWN_LABELS ? string_set_find(&texts->labels, label)
                                               : string_set_add(&texts->labels, label);
    if (row.label < 0)
        return fail("%s, line %zu: the label \"%.100s\" is not in the training file", reader->name,
                    line, label);
    if (row.label >= MAX_CLASSES || corpus_size(texts) >= MAX_ROWS)
        return fail("%s, line %zu: the file passes the limit of %d labels or %d rows", reader->name,
                    line, MAX_CLASSES, MAX_ROWS);
    for (size_t c = 0; c < reader->text_columns; c++)
        split_words(&texts->word_numbers, &texts->words, cells[c]);
    row.word_count = texts->word_numbers.size / sizeof(int32_t) - row.first_word;
    buffer_append(&texts->examples, &row, sizeof row);
    return true;
}

static bool take_row(void *user, const char *const *cells, size_t line) {
    corpus_reader *reader = user;
    if (reader->labels == NO_LABELS)
        return add_example(reader, cells, "", line);
    char *label = tidy_label(cells[reader->text_columns]);
    bool ok = !*label || add_example(reader, cells, label, line);
    if (!*label && reader->unlabelled++ == 0)
        reader->first_unlabelled = line;
    free(label);
    return ok;
}

static bool read_rows(corpus *texts, const char *path, const train_settings *settings,
                      label_rule labels) {
    const char *columns[MAX_WANTED_COLUMNS];
    char *list = format_text("%s", settings->text_columns), *rest = NULL;
    corpus_reader reader = {texts, display_name(path), 0, labels};
    char *column = strtok_r(list, ",", &rest);
    for (; column && reader.text_columns < MAX_WANTED_COLUMNS - 1;
         column = strtok_r(NULL, ",", &rest))
        columns[reader.text_columns++] = column;
    columns[reader.text_columns] = settings->label_column;
    int32_t before = corpus_size(texts);
    bool ok = (!column && reader.text_columns > 0) ||
              fail("--text must name from 1 to %d columns", MAX_WANTED_COLUMNS - 1);
    ok = ok && read_table(&(table_request){path, settings->encoding, columns,
                                           reader.text_columns + (labels != NO_LABELS), take_row,
                                           &reader});
    free(list);
    if (ok && reader.unlabelled > 0)
        note("%s: left out %zu row%s without a label, the first on line %zu", reader.name,
             reader.unlabelled, reader.unlabelled == 1 ? "" : "s", reader.first_unlabelled);
    return ok && (labels == NO_LABELS || corpus_size(texts) > before ||
                  fail("%s has no row with a label", reader.name));
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_labels(corpus *texts) {
    size_t count = (size_t)string_set_size(&texts->labels);
    const char **names =
        memcpy(allocate(count, sizeof *names), texts->labels.texts.bytes, count * sizeof *names);
    qsort((void *)names, count, sizeof *names, by_bytes);
    string_set sorted = {0};
    for (size_t i = 0; i < count; i++)
        string_set_add(&sorted, names[i]);
    example *rows = (example *)(void *)texts->examples.bytes;
    for (int32_t i = 0; i < corpus_size(texts); i++)
        rows[i].label = string_set_find(&sorted, string_set_at(&texts->labels, rows[i].label));
    free((void *)names);
    string_set_free(&texts->labels);
    texts->labels = sorted;
}

// "A" and "a" may be two classes or a slip, and only the user knows which.
static void point_out_similar_labels(const string_set *labels) {
    string_set keys = {0};
    for (int32_t i = 0; i < string_set_size(labels); i++) {
        char *key = fold_text(string_set_at(labels, i));
        for (size_t end = strlen(key); end > 0 && strchr(".,;", key[end - 1]); end--)
            key[end - 1] = 0;
        int32_t first = string_set_add(&keys, key);
        free(key);
        if (first != i) {
            note("the labels \"%.100s\" and \"%.100s\" look alike, and count as two classes",
                 string_set_at(labels, first), string_set_at(labels, i));
            break;
        }
    }
    string_set_free(&keys);
}

static bool start_corpus(corpus *texts, const train_settings *settings, label_rule labels) {
    *texts = (corpus){0};
    buffer_append(&texts->word_numbers, NULL, 0);
    return read_rows(texts, settings->path, settings, labels);
}

bool read_texts(corpus *texts, const train_settings *settings) {
    return start_corpus(texts, settings, NO_LABELS);
}

bool read_corpus(corpus *texts, const train_settings *settings) {
    if (!start_corpus(texts, settings, ANY_LABEL))
        return false;
    texts->main_count = corpus_size(texts);
    sort_labels(texts);
    point_out_similar_labels(&texts->labels);
    if (string_set_size(&texts->labels) < 2)
        return fail("%s has only the label \"%.100s\", and a classifier needs two",
                    display_name(settings->path), string_set_at(&texts->labels, 0));
    if (string_set_size(&texts->words) == 0)
        return fail("%s has no words in the columns \"%s\"", display_name(settings->path),
                    settings->text_columns);
    return !settings->valid_path || read_rows(texts, settings->valid_path, settings, KNOWN_LABELS);
}

// Each row is its words with a space after each, then its label between zero bytes.
sha256_text corpus_digest(const corpus *texts, int32_t first, int32_t end) {
    buffer all = {0};
    for (int32_t i = first; i < end; i++) {
        const example *row = corpus_example(texts, i);
        for (size_t w = 0; w < row->word_count; w++) {
            const char *word = string_set_at(&texts->words, corpus_words(texts, row)[w]);
            buffer_append(&all, word, strlen(word));
            buffer_append(&all, " ", 1);
        }
        const char *label = string_set_at(&texts->labels, row->label);
        buffer_append(&all, NULL, 1);
        buffer_append(&all, label, strlen(label) + 1);
    }
    sha256_text digest = sha256_of(all.bytes, all.size);
    buffer_free(&all);
    return digest;
}
