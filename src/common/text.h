// Text as people save it, turned into one form.
#pragma once

#include "common/messages.h"

// Replaces a file's bytes with valid UTF-8 that has LF line ends, no byte-order mark and no NUL.
// Without an `encoding` (an iconv name), tells UTF-8, UTF-16, UTF-32 and Windows-1252 apart.
bool decode_text(buffer *contents, const char *name, const char *encoding);

bool is_utf8(const char *text);

// These take valid UTF-8, and return text to free.
// Composed (NFC), with white space trimmed from both ends.
char *tidy_text(const char *text);
// Compatibility-composed (NFKC) and case-folded.
char *normalize_text(const char *text);

// The character at *text, which it moves past; 0 at the end.
int32_t next_character(const char **text);

// The line on which byte `offset` lies, from 1.
size_t line_at(const char *text, size_t offset);
