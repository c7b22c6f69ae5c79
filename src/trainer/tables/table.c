#include "trainer/tables/table.h"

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
    const char *name = display_name(request->path);
    for (size_t c = 0; c < request->column_count; c++)
        if (!is_utf8(request->columns[c]))
            return fail("the column name \"%s\" is not UTF-8", request->columns[c]);
    buffer text;
    bool ok = read_file(&text, request->path);
    if (STARTS_WITH(&text, "PK\3\4") || STARTS_WITH(&text, "\xd0\xcf\x11\xe0"))
        ok = fail("%s is a spreadsheet or a ZIP archive; save the table as CSV", name);
    if (STARTS_WITH(&text, "\x1f\x8b"))
        ok = fail(
            "%s is compressed with gzip; unpack it, or pipe it in with zcat and give - as the file",
            name);
    ok = ok && decode_text(&text, name, request->encoding) &&
         (strspn(text.bytes, " \t\n") < text.size || fail("%s is empty", name));
    if (ok && !request->no_header && looks_like_json(text.bytes))
        ok = read_json_rows(request, &text);
    else if (ok && !request->no_header && looks_like_fasttext(text.bytes))
        ok = read_fasttext(request, &text);
    else
        ok = ok && read_delimited(request, &text);
    buffer_free(&text);
    return ok;
}
