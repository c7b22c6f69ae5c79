#include "trainer/vocabulary.h"

typedef struct counted_word {
    const char *text;
    int64_t count;
} counted_word;

static int by_count_then_bytes(const void *left, const void *right) {
    const counted_word *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count ? -1 : 1) : strcmp(a->text, b->text);
}

string_set build_vocabulary(const corpus *texts, const int32_t *rows, int32_t row_count,
                            int64_t min_count) {
    size_t count = (size_t)string_set_size(&texts->words);
    counted_word *words = allocate(count, sizeof *words);
    for (size_t w = 0; w < count; w++)
        words[w].text = string_set_at(&texts->words, (int32_t)w);
    for (int32_t i = 0; i < row_count; i++) {
        const example *row = corpus_example(texts, rows[i]);
        for (size_t w = 0; w < row->word_count; w++)
            words[corpus_words(texts, row)[w]].count++;
    }
    qsort(words, count, sizeof *words, by_count_then_bytes);
    string_set vocabulary = {0};
    string_set_add(&vocabulary, "<pad>");
    string_set_add(&vocabulary, "<unk>");
    for (size_t w = 0; w < count && words[w].count >= min_count; w++)
        string_set_add(&vocabulary, words[w].text);
    free(words);
    return vocabulary;
}

int32_t *tokens_of_words(const string_set *vocabulary, const corpus *texts) {
    int32_t *tokens = allocate((size_t)string_set_size(&texts->words), sizeof *tokens);
    for (int32_t w = 0; w < string_set_size(&texts->words); w++) {
        int32_t token = string_set_find(vocabulary, string_set_at(&texts->words, w));
        tokens[w] = token < 0 ? UNKNOWN_TOKEN : token;
    }
    return tokens;
}
