// Finds a column by its name.
#include "trainer/tables/table.h"

static char *column_key(const char *name) {
    char *key = normalize_text(name), *to = key;
    for (const char *from = key; *from; from++)
        if (!strchr(" \t\n_-", *from))
            *to++ = *from;
    *to = 0;
    return key;
}

int find_column(const char *column, const char *const *names, size_t count) {
    int exact = NO_COLUMN, loose = NO_COLUMN;
    char *column_as_key = column_key(column);
    for (size_t i = 0; i < count; i++) {
        char *key = column_key(names[i]);
        if (strcmp(names[i], column) == 0)
            exact = exact == NO_COLUMN ? (int)i : AMBIGUOUS_COLUMN;
        if (strcmp(key, column_as_key) == 0)
            loose = loose == NO_COLUMN ? (int)i : AMBIGUOUS_COLUMN;
        free(key);
    }
    free(column_as_key);
    return exact != NO_COLUMN ? exact : loose;
}

bool report_column(const table_request *request, const char *column, const char *const *names,
                   size_t count) {
    enum { SHOWN = 50 };
    buffer list = {0};
    for (size_t i = 0; i < count && i < SHOWN; i++)
        buffer_printf(&list, "%s\"%.60s\"", i ? ", " : "", names[i]);
    note("%s has %s column \"%s\"; its columns are %s%s", display_name(request->path),
         find_column(column, names, count) == NO_COLUMN ? "no" : "more than one", column,
         count ? list.bytes : "none", count > SHOWN ? " and more" : "");
    buffer_free(&list);
    return false;
}
