// Decodes text files, and normalises Unicode text.
#pragma once

#include "common/messages.h"

// Replaces a file's bytes with valid UTF-8 that has LF line ends, no byte-order mark and no NUL.
// The file's encoding is that of its byte-order mark, or else `encoding`, which is a name that
// iconv knows, or UTF-8 if that is NULL.
bool decode_text(buffer *contents, const char *name, const char *encoding);
// Returns the encoding that the byte-order mark names, or NULL.
const char *marked_encoding(const buffer *contents);
bool is_utf8(const char *text);

// These two take valid UTF-8, and the caller frees their result. tidy_text composes the text (NFC)
// and trims white space from both ends. normalize_text applies NFKC and case folding.
char *tidy_text(const char *text);
char *normalize_text(const char *text);

// Returns the character at *text, or 0 at the end, and moves past it.
int32_t next_character(const char **text);

// Returns the number of the line, from 1, that holds the byte at `offset`.
size_t line_at(const char *text, size_t offset);
