// Finds the word that a user probably meant.
#pragma once

// `known` has | between its words, and case and leading dashes do not count. Returns
// "; did you mean WORD?" for the closest one, or an empty string if none is close. Free it.
char *suggestion(const char *typed, const char *known);
