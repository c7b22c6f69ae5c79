#include "trainer/words.h"

#include "common/text.h"

#include <utf8proc.h>

typedef enum character_class { GAP, LETTER, MARK, APOSTROPHE, OWN_WORD } character_class;

// Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces between words.
static bool is_unspaced(int32_t c) {
    static const int32_t ranges[][2] = {{0x0e00, 0x0eff},  {0x1000, 0x109f}, {0x1780, 0x17ff},
                                        {0x3040, 0x30ff},  {0x3400, 0x9fff}, {0xf900, 0xfaff},
                                        {0x20000, 0x3ffff}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (c >= ranges[i][0] && c <= ranges[i][1])
            return true;
    return false;
}

static character_class class_of(int32_t c) {
    if (c == '\'' || c == 0x2019)
        return APOSTROPHE;
    utf8proc_category_t category = utf8proc_category(c);
    if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME)
        return MARK;
    if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO)
        return GAP;
    return c >= 0x0e00 && is_unspaced(c) ? OWN_WORD : LETTER;
}

static void end_word(buffer *numbers, string_set *words, buffer *word) {
    if (word->size == 0)
        return;
    int32_t number = string_set_add(words, word->bytes);
    buffer_append(numbers, &number, sizeof number);
    word->size = 0;
}

void split_words(buffer *numbers, string_set *words, const char *text) {
    char *normalized = normalize_text(text);
    buffer word = {0};
    character_class previous = GAP; // of the last character that is not a mark
    for (const char *at = normalized; *at;) {
        const char *start = at;
        character_class current = class_of(next_character(&at));
        if (current == APOSTROPHE) {
            const char *after = at;
            current =
                previous == LETTER && class_of(next_character(&after)) == LETTER ? APOSTROPHE : GAP;
        }
        if (current == GAP || current == OWN_WORD || (current == LETTER && previous == OWN_WORD))
            end_word(numbers, words, &word);
        if (current == APOSTROPHE)
            buffer_append(&word, "'", 1);
        else if (current != GAP && (current != MARK || word.size > 0))
            buffer_append(&word, start, (size_t)(at - start));
        previous = current == MARK ? previous : current;
    }
    end_word(numbers, words, &word);
    buffer_free(&word);
    free(normalized);
}
