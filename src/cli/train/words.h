// Cuts text into words. Models store words, so this is part of their format: docs/training.md.
#ifndef SB_CLI_WORDS_H
#define SB_CLI_WORDS_H

#include "cli/train/string_set.h"

// Appends to `numbers`, as int32_t, the number in `words` of each word of the UTF-8 text.
void split_words(buffer *numbers, string_set *words, const char *text);

#endif
