#include "trainer/tables/table.h"

#include "common/files.h"
#include "common/text.h"

static char *column_key(const char *name) {
    char *key = normalize_text(name), *to = key;
    for (const char *from = key; *from; from++)
        if (!strchr(" \t\n_-", *from))
            *to++ = *from;
    *to = 0;
    return key;
}

int find_column(const char *wanted, const char *const *names, size_t count) {
    int exact = NO_COLUMN, loose = NO_COLUMN;
    char *wanted_key = column_key(wanted);
    for (size_t i = 0; i < count; i++) {
        char *key = column_key(names[i]);
        if (strcmp(names[i], wanted) == 0)
            exact = exact == NO_COLUMN ? (int)i : AMBIGUOUS_COLUMN;
        if (strcmp(key, wanted_key) == 0)
            loose = loose == NO_COLUMN ? (int)i : AMBIGUOUS_COLUMN;
        free(key);
    }
    free(wanted_key);
    return exact != NO_COLUMN ? exact : loose;
}

bool report_column(const table_request *request, const char *wanted, const char *const *names,
                   size_t count) {
    enum { SHOWN = 50 };
    buffer list = {0};
    for (size_t i = 0; i < count && i < SHOWN; i++) {
        char *item = format_text("%s\"%.60s\"", i ? ", " : "", names[i]);
        buffer_append(&list, item, strlen(item));
        free(item);
    }
    note("%s has %s column \"%s\"; its columns are %s%s", display_name(request->path),
         find_column(wanted, names, count) == NO_COLUMN ? "no" : "more than one", wanted,
         count ? list.bytes : "none", count > SHOWN ? " and more" : "");
    buffer_free(&list);
    return false;
}

// A title above a CSV header may start with a bracket too, but not with one of these pairs.
static bool looks_like_json(const char *text) {
    static const char gaps[] = " \t\n";
    text += strspn(text, gaps);
    if (*text != '{' && *text != '[')
        return false;
    char second = text[1 + strspn(text + 1, gaps)];
    return *text == '{' ? second == '"' || second == '}'
                        : second == '{' || second == ']' || second == '[';
}

bool read_table(const table_request *request) {
    buffer text;
    const char *name = display_name(request->path);
    if (!read_file(&text, request->path))
        return false;
    bool ok = decode_text(&text, name, request->encoding);
    for (size_t c = 0; ok && c < request->column_count; c++)
        ok = is_utf8(request->columns[c]) ||
             fail("the column name \"%s\" is not UTF-8", request->columns[c]);
    if (ok && strspn(text.bytes, " \t\n") == text.size)
        ok = fail("%s is empty", name);
    if (ok && !request->no_header && looks_like_json(text.bytes))
        ok = read_json_rows(request, &text);
    else if (ok && !request->no_header && looks_like_fasttext(text.bytes))
        ok = read_fasttext(request, &text);
    else
        ok = ok && read_delimited(request, &text);
    buffer_free(&text);
    return ok;
}
