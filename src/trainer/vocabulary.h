// The words that a model knows.
#pragma once

#include "trainer/corpus.h"

enum { PADDING_TOKEN = 0, UNKNOWN_TOKEN = 1 };

// <pad>, <unk>, then the words that the rows hold at least `min_count` times: the most frequent
// first, and equally frequent ones in the order of their bytes.
string_set build_vocabulary(const corpus *texts, const int32_t *rows, int32_t row_count,
                            int64_t min_count);

// The token of each of the corpus's words. Free it.
int32_t *tokens_of_words(const string_set *vocabulary, const corpus *texts);
