#include "trainer/corpus.h"

#include "common/files.h"
#include "common/text.h"
#include "trainer/labels.h"
#include "trainer/tables/table.h"
#include "trainer/words.h"

int32_t corpus_size(const corpus *texts) {
    return (int32_t)(texts->examples.size / sizeof(example));
}

const example *corpus_example(const corpus *texts, int32_t row) {
    return ITEMS(texts->examples, example) + row;
}

const int32_t *corpus_words(const corpus *texts, const example *row) {
    return ITEMS(texts->word_numbers, int32_t) + row->first_word;
}

const int32_t *corpus_labels(const corpus *texts, const example *row) {
    return ITEMS(texts->label_numbers, int32_t) + row->first_label;
}

void corpus_free(corpus *texts) {
    string_set_free(&texts->words);
    string_set_free(&texts->labels);
    buffer_free(&texts->word_numbers);
    buffer_free(&texts->label_numbers);
    buffer_free(&texts->examples);
}

typedef enum label_rule { ANY_LABEL, KNOWN_LABELS, NO_LABELS } label_rule;

typedef struct corpus_reader {
    corpus *texts;
    const train_settings *settings;
    const char *name;
    size_t text_columns; // the label comes after them
    label_rule labels;
    char label_separator;
    size_t unlabelled, first_unlabelled;
    bool has_lists; // in the file's own syntax, as in JSON, so that a comma separates nothing
} corpus_reader;

static bool refuse_as_missing(const corpus_reader *reader, size_t line, const char *label) {
    const char *listed = reader->settings->missing_labels;
    return fail("%s, line %zu: the label \"%s\" may mean that there is none. If so, give "
                "--missing-labels '%s%s%s'; if it is a class, add --literal-labels",
                reader->name, line, label, listed ? listed : "", listed ? "," : "", label);
}

static bool add_label(corpus_reader *reader, example *row, const char *label) {
    corpus *texts = reader->texts;
    int32_t number = reader->labels == KNOWN_LABELS ? string_set_find(&texts->labels, label)
                                                    : string_set_add(&texts->labels, label);
    if (number < 0)
        return fail("%s, line %zu: the label \"%.100s\" is not in the training file%s",
                    reader->name, row->line, label,
                    may_mean_missing(label)
                        ? "; if it means that there is none, name it in --missing-labels"
                        : "");
    if (number >= MAX_CLASSES)
        return fail("%s, line %zu: the file passes the limit of %d labels", reader->name, row->line,
                    MAX_CLASSES);
    buffer_append(&texts->label_numbers, &number, sizeof number);
    row->label_count++;
    return true;
}

static bool split_labels(corpus_reader *reader, example *row, const char *cell) {
    const char separators[] = {LIST_SEPARATOR, reader->label_separator, 0};
    bool ok = true;
    while (ok && *cell) {
        char *label = next_label(&cell, separators);
        ok = is_missing_label(reader->settings, label) || add_label(reader, row, label);
        free(label);
    }
    return ok;
}

static bool add_labels(corpus_reader *reader, example *row, const char *cell) {
    const train_settings *settings = reader->settings;
    reader->has_lists |= strchr(cell, LIST_SEPARATOR) != NULL;
    if (!settings->multi_label && reader->has_lists)
        return fail("%s, line %zu: the row has several labels; add --multi-label", reader->name,
                    row->line);
    if (!settings->literal_labels && may_be_bracketed_list(settings, cell))
        return fail(
            "%s, line %zu: the labels look like a list in brackets. If so, put | between them or "
            "use JSON Lines, with --multi-label; if it is one class, add --literal-labels",
            reader->name, row->line);
    // The whole cell comes first, as the separator may be the slash of n/a.
    char *whole = tidy_label(cell);
    bool ok = true;
    if (!is_missing_label(settings, whole)) {
        const bool would_split = reader->label_separator && strchr(whole, reader->label_separator);
        ok = would_split && !settings->literal_labels && may_mean_missing(whole)
                 ? refuse_as_missing(reader, row->line, whole)
                 : split_labels(reader, row, cell);
    }
    free(whole);
    return ok;
}

static bool take_row(void *user, const char *const *cells, size_t line) {
    corpus_reader *reader = user;
    corpus *texts = reader->texts;
    example row = {.first_word = texts->word_numbers.size / sizeof(int32_t),
                   .first_label = texts->label_numbers.size / sizeof(int32_t),
                   .line = line};
    if (reader->labels != NO_LABELS) {
        if (!add_labels(reader, &row, cells[reader->text_columns]))
            return false;
        if (row.label_count == 0 && reader->unlabelled++ == 0)
            reader->first_unlabelled = line;
        if (row.label_count == 0 && !reader->settings->multi_label)
            return true;
    }
    if (corpus_size(texts) >= MAX_ROWS)
        return fail("%s, line %zu: the file passes the limit of %d rows", reader->name, line,
                    MAX_ROWS);
    for (size_t c = 0; c < reader->text_columns; c++)
        split_words(&texts->word_numbers, &texts->words, cells[c]);
    row.word_count = texts->word_numbers.size / sizeof(int32_t) - row.first_word;
    buffer_append(&texts->examples, &row, sizeof row);
    return true;
}

static size_t first_line_with(const corpus *texts, int32_t label) {
    for (int32_t i = 0; i < corpus_size(texts); i++) {
        const example *row = corpus_example(texts, i);
        for (size_t k = 0; k < row->label_count; k++)
            if (corpus_labels(texts, row)[k] == label)
                return row->line;
    }
    return 0;
}

// Names each label that may mean "missing" and the first that may be a list, because
// --literal-labels would settle them all at once.
static bool labels_are_clear(const corpus_reader *reader) {
    const train_settings *settings = reader->settings;
    const corpus *texts = reader->texts;
    bool ok = true, looks_for_lists = !settings->label_separator && !reader->has_lists;
    for (int32_t i = 0; i < string_set_size(&texts->labels); i++) {
        const char *label = string_set_at(&texts->labels, i);
        if (may_mean_missing(label)) {
            ok = refuse_as_missing(reader, first_line_with(texts, i), label);
            continue;
        }
        const char mark = likely_separator(settings, &texts->labels, label);
        if (mark && looks_for_lists) {
            ok = fail("%s, line %zu: the label \"%.100s\" may be a list. If so, add "
                      "%s--label-separator '%c'; if it is one class, add --literal-labels",
                      reader->name, first_line_with(texts, i), label,
                      settings->multi_label ? "" : "--multi-label ", mark);
            looks_for_lists = false;
        }
    }
    return ok;
}

static bool read_rows(corpus *texts, const char *path, const train_settings *settings,
                      label_rule labels) {
    const char *columns[MAX_COLUMNS];
    char *list = format_text("%s", settings->text_columns), *rest = NULL;
    corpus_reader reader = {
        .texts = texts, .settings = settings, .name = display_name(path), .labels = labels};
    if (settings->multi_label)
        reader.label_separator = *(settings->label_separator ? settings->label_separator : "|");
    char *column = strtok_r(list, ",", &rest);
    for (; column && reader.text_columns < MAX_COLUMNS - 1; column = strtok_r(NULL, ",", &rest))
        columns[reader.text_columns++] = column;
    columns[reader.text_columns] = settings->label_column;
    int32_t before = corpus_size(texts);
    bool ok = (!column && reader.text_columns > 0) ||
              fail("--text must name from 1 to %d columns", MAX_COLUMNS - 1);
    ok = ok &&
         (settings->no_header || !settings->delimiter || fail("--delimiter needs --no-header"));
    const table_request request = {.path = path,
                                   .encoding = settings->encoding,
                                   .columns = columns,
                                   .column_count = reader.text_columns + (labels != NO_LABELS),
                                   .take_row = take_row,
                                   .user = &reader,
                                   .no_header = settings->no_header,
                                   .delimiter = settings->delimiter};
    ok = ok && read_table(&request);
    free(list);
    ok = ok && (labels != ANY_LABEL || settings->literal_labels || labels_are_clear(&reader));
    if (ok && reader.unlabelled > 0)
        note("%s: %s %zu row%s without a label, the first on line %zu", reader.name,
             settings->multi_label ? "kept, as examples of no class," : "left out",
             reader.unlabelled, reader.unlabelled == 1 ? "" : "s", reader.first_unlabelled);
    return ok && (labels == NO_LABELS ||
                  (size_t)(corpus_size(texts) - before) >
                      (settings->multi_label ? reader.unlabelled : 0) ||
                  fail("%s has no row with a label", reader.name));
}

static void sort_labels(corpus *texts) {
    size_t count = (size_t)string_set_size(&texts->labels);
    const char **names =
        memcpy(allocate(count, sizeof *names), texts->labels.texts.bytes, count * sizeof *names);
    qsort((void *)names, count, sizeof *names, compare_texts);
    string_set sorted = {0};
    for (size_t i = 0; i < count; i++)
        string_set_add(&sorted, names[i]);
    int32_t *numbers = ITEMS(texts->label_numbers, int32_t);
    for (size_t i = 0; i < texts->label_numbers.size / sizeof *numbers; i++)
        numbers[i] = string_set_find(&sorted, string_set_at(&texts->labels, numbers[i]));
    free((void *)names);
    string_set_free(&texts->labels);
    texts->labels = sorted;
}

static int by_number(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// A row's labels are a set, whatever their order and repeats in the file.
static void sort_each_row(corpus *texts) {
    example *rows = ITEMS(texts->examples, example);
    for (example *row = rows; row < rows + corpus_size(texts); row++) {
        int32_t *labels = ITEMS(texts->label_numbers, int32_t) + row->first_label;
        qsort(labels, row->label_count, sizeof *labels, by_number);
        size_t kept = 0;
        for (size_t i = 0; i < row->label_count; i++)
            if (kept == 0 || labels[i] != labels[kept - 1])
                labels[kept++] = labels[i];
        row->label_count = kept;
    }
}

// "A" and "a" may be two classes or a slip, and only the user knows which.
static void point_out_similar_labels(const string_set *labels) {
    string_set keys = {0};
    for (int32_t i = 0; i < string_set_size(labels); i++) {
        char *key = normalize_text(string_set_at(labels, i));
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
    buffer_append(&texts->label_numbers, NULL, 0);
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
    if (string_set_size(&texts->labels) < 2 && !settings->multi_label)
        return fail("%s has only the label \"%.100s\", and a classifier needs two",
                    display_name(settings->path), string_set_at(&texts->labels, 0));
    if (string_set_size(&texts->words) == 0)
        return fail("%s has no words in the columns \"%s\"", display_name(settings->path),
                    settings->text_columns);
    if (settings->valid_path && !read_rows(texts, settings->valid_path, settings, KNOWN_LABELS))
        return false;
    sort_each_row(texts);
    return true;
}

// The hashed form of a row is its words with a space after each, then its labels between zeros.
sha256_text corpus_digest(const corpus *texts, int32_t first, int32_t end) {
    buffer all = {0};
    for (int32_t i = first; i < end; i++) {
        const example *row = corpus_example(texts, i);
        for (size_t w = 0; w < row->word_count; w++) {
            const char *word = string_set_at(&texts->words, corpus_words(texts, row)[w]);
            buffer_append(&all, word, strlen(word));
            buffer_append(&all, " ", 1);
        }
        buffer_append(&all, NULL, 1);
        for (size_t k = 0; k < row->label_count; k++) {
            const char *label = string_set_at(&texts->labels, corpus_labels(texts, row)[k]);
            buffer_append(&all, (char[]){LIST_SEPARATOR}, k > 0);
            buffer_append(&all, label, strlen(label));
        }
        buffer_append(&all, NULL, 1);
    }
    sha256_text digest = sha256_of(all.bytes, all.size);
    buffer_free(&all);
    return digest;
}
