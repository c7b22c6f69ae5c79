// Reads chosen columns of a CSV, TSV, JSON Lines, JSON or fastText file.
#pragma once

#include "common/files.h"
#include "common/text.h"

enum { MAX_COLUMNS = 64, MAX_HEADER_LINE = 100 };

// This character stands between the items of a JSON list in a cell.
#define LIST_SEPARATOR '\x1f'

typedef struct table_request {
    const char *path;
    const char *encoding; // of a file without a byte-order mark; NULL for UTF-8
    const char *const *columns;
    size_t column_count;
    // Gets the requested cells of each row, in the order of `columns`. `line` is where the row
    // starts, or in a JSON array its number. Returning false stops the reading.
    bool (*take_row)(void *user, const char *const *cells, size_t line);
    void *user;
    bool no_header;        // the columns are then named 1, 2 and so on
    const char *delimiter; // only without a header; NULL to choose a tab or a comma by line 1
} table_request;

bool read_table(const table_request *request);

// The rest is for the readers of the formats, whose `text` is decoded.
bool read_delimited(const table_request *request, const buffer *text);
bool read_json_rows(const table_request *request, const buffer *text);
bool looks_like_fasttext(const char *text);
bool read_fasttext(const table_request *request, const buffer *text);
// Returns a copy of the text that Jansson accepts, for the caller to free.
buffer as_strict_json(const buffer *text);

enum { NO_COLUMN = -1, AMBIGUOUS_COLUMN = -2 };
// Returns the index of `column` among the names. One that is spelled exactly so wins over those
// that differ in case, accents' form, spaces, underscores or hyphens.
int find_column(const char *column, const char *const *names, size_t count);
// Prints why find_column found none, and returns false.
bool report_column(const table_request *request, const char *column, const char *const *names,
                   size_t count);
