// Decides whether a label is a class, no label at all, or something that only the user can tell.
#pragma once

#include "trainer/settings.h"
#include "trainer/string_set.h"

// Returns the canonical spelling of a label, for the caller to free.
char *tidy_label(const char *text);
// Returns the tidy label before the first of the separators, and moves *text past that separator.
char *next_label(const char **text, const char *separators);

// Returns whether the tidy label is empty, or one of --missing-labels.
bool is_missing_label(const train_settings *settings, const char *label);
// Returns whether people or programs commonly write the label for a missing value, like n/a.
bool may_mean_missing(const char *label);

// Returns the character that may separate labels within this one, or 0. `labels` are the file's.
char likely_separator(const train_settings *settings, const string_set *labels, const char *label);
// Returns whether the cell may be a list as pandas writes one into a table.
bool may_be_bracketed_list(const train_settings *settings, const char *cell);
