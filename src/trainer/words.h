// Cuts text into words. Models store words, so this is part of their format.
//
// Text is normalised (NFKC) and case-folded. A word is a run of letters, digits and marks, with
// apostrophes inside it. In Han, kana, Thai, Lao, Khmer and Myanmar each character is a word.
// Everything else separates words.
#pragma once

#include "trainer/string_set.h"

// Appends to `numbers`, as int32_t, the number in `words` of each word of the UTF-8 text.
void split_words(buffer *numbers, string_set *words, const char *text);
