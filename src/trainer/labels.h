// What a label means: a class, no label at all, or something that only the user can tell.
#pragma once

#include "trainer/settings.h"
#include "trainer/string_set.h"

// The one spelling of a label. Free it.
char *tidy_label(const char *text);
// The tidy label before the first of the separators. Moves *text past that separator. Free it.
char *next_label(const char **text, const char *separators);

// Whether the tidy label is empty, or one of --missing-labels.
bool is_missing_label(const train_settings *settings, const char *label);
// Whether people or programs commonly write it for a missing value, like n/a.
bool may_mean_missing(const char *label);

// The character that may part several labels within this one, or 0. `labels` are all of the file's.
char likely_separator(const train_settings *settings, const string_set *labels, const char *label);
// Whether the cell may be a list as pandas writes one into a table.
bool may_be_bracketed_list(const train_settings *settings, const char *cell);
