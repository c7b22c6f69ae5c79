// Reads fastText's lines. A word that starts with the prefix is a label, and the others are text.
#include "trainer/tables/table.h"

#define PREFIX "__label__"

static bool is_label(const char *word) {
    return strncmp(word, PREFIX, strlen(PREFIX)) == 0;
}

// A table's header may start with such a word too, but then no space follows it.
bool looks_like_fasttext(const char *text) {
    text += strspn(text, " \t\n");
    const size_t length = strcspn(text, " \t\n");
    return is_label(text) && length > strlen(PREFIX) && text[length] != '\n' &&
           strcspn(text, ",;") > strlen(PREFIX);
}

bool read_fasttext(const table_request *request, const buffer *text) {
    enum { TEXT, LABEL, COLUMNS };
    static const char *const names[] = {[TEXT] = "text", [LABEL] = "label"};
    int indices[MAX_COLUMNS];
    for (size_t c = 0; c < request->column_count; c++)
        if ((indices[c] = find_column(request->columns[c], names, COLUMNS)) < 0)
            return report_column(request, request->columns[c], names, COLUMNS);
    bool ok = true;
    const char *at = text->bytes;
    for (size_t line = 1; ok && *at; line++, at += *at == '\n') {
        buffer row[COLUMNS] = {0};
        for (size_t length = 0; (length = strcspn(at += strspn(at, " \t"), " \t\n")) > 0;
             at += length) {
            const size_t skipped = is_label(at) ? strlen(PREFIX) : 0;
            buffer *cell = &row[skipped ? LABEL : TEXT];
            buffer_append(cell, &(char){skipped ? LIST_SEPARATOR : ' '}, cell->size > 0);
            buffer_append(cell, at + skipped, length - skipped);
        }
        const char *cells[MAX_COLUMNS];
        for (size_t c = 0; c < request->column_count; c++)
            cells[c] = row[indices[c]].bytes ? row[indices[c]].bytes : "";
        if (row[TEXT].bytes || row[LABEL].bytes)
            ok = request->take_row(request->user, cells, line);
        buffer_free(&row[TEXT]);
        buffer_free(&row[LABEL]);
    }
    return ok;
}
