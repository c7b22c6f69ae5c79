// A corpus holds labelled texts, with each word and each label replaced by its number.
#pragma once

#include "trainer/settings.h"
#include "trainer/string_set.h"

enum { MAX_CLASSES = 100000, MAX_ROWS = 500000000 };

typedef struct example {
    size_t first_word, word_count, first_label, label_count, line;
} example;

typedef struct corpus {
    string_set words;     // in the order in which they first appear
    string_set labels;    // in the order of their bytes
    buffer word_numbers;  // of int32_t, one text after another
    buffer label_numbers; // of int32_t, ascending within each row
    buffer examples;      // of example: those of the main file, then those of --valid
    int32_t main_count;   // of examples in the main file
} corpus;

// read_texts reads a file without labels. Free the corpus also if one of these two fails.
bool read_corpus(corpus *texts, const train_settings *settings);
bool read_texts(corpus *texts, const train_settings *settings);
void corpus_free(corpus *texts);

int32_t corpus_size(const corpus *texts);
const example *corpus_example(const corpus *texts, int32_t row);
const int32_t *corpus_words(const corpus *texts, const example *row);
const int32_t *corpus_labels(const corpus *texts, const example *row);
// Hashes the words and labels of the rows from `first` to before `end`, however the file was saved.
sha256_text corpus_digest(const corpus *texts, int32_t first, int32_t end);
