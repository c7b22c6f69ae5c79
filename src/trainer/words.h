// Cuts text into words. Models store words, so this is part of their format:
// docs/guides/trainer.md.
#pragma once

#include "trainer/string_set.h"

// Appends to `numbers`, as int32_t, the number in `words` of each word of the UTF-8 text.
void split_words(buffer *numbers, string_set *words, const char *text);
