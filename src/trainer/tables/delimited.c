// Reads CSV and its relatives. The header is the first row that has every requested column, which
// also settles the delimiter and skips any title above it.
#include "trainer/tables/table.h"

#include <csv.h>

typedef struct dialect {
    char delimiter, quote;
} dialect;

typedef struct row {
    const char **cells;
    size_t count, line;
} row;

// Returns whether to go on.
typedef bool (*row_visitor)(void *user, const row *current);

typedef struct row_parser {
    row_visitor visit;
    void *user;
    buffer text, starts; // the cells so far, and where each starts
    size_t line, row_line;
    bool stopped;
} row_parser;

static void end_cell(void *bytes, size_t size, void *user) {
    row_parser *parser = user;
    buffer_append(&parser->starts, &parser->text.size, sizeof(size_t));
    buffer_append(&parser->text, bytes, size);
    buffer_append(&parser->text, NULL, 1);
}

static bool is_blank(const char *cell) {
    return !cell[strspn(cell, " \t")];
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    row_parser *parser = user;
    row current = {.count = parser->starts.size / sizeof(size_t), .line = parser->row_line};
    current.cells = allocate(current.count, sizeof *current.cells);
    bool blank = true;
    for (size_t i = 0; i < current.count; i++) {
        current.cells[i] = parser->text.bytes + ITEMS(parser->starts, size_t)[i];
        blank = blank && is_blank(current.cells[i]);
    }
    if (!blank && !parser->stopped)
        parser->stopped = !parser->visit(parser->user, &current);
    free(current.cells);
    parser->text.size = parser->starts.size = 0;
    parser->row_line = parser->line + 1;
}

// A quote inside a cell that does not start with one, as in 5'8", is plain text. libcsv's strict
// mode refuses it, and its lax mode would let a broken quoted cell swallow the rows below.
static bool parse_line(struct csv_parser *csv, const char *line, size_t size, row_parser *parser) {
    for (size_t done = 0;
         (done += csv_parse(csv, line + done, size - done, end_cell, end_row, parser)) < size;
         done++) {
        if (csv->quoted)
            return false;
        int options = csv_get_opts(csv);
        csv_set_opts(csv, (unsigned char)(options & ~CSV_STRICT));
        csv_parse(csv, line + done, 1, end_cell, end_row, parser);
        csv_set_opts(csv, (unsigned char)options);
    }
    return true;
}

// Visits the rows that are not blank. Returns the line of a row with broken quotes, or 0.
static size_t visit_rows(const buffer *text, dialect form, row_visitor visit, void *user) {
    struct csv_parser csv;
    csv_init(&csv, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_realloc_func(&csv, reallocate);
    csv_set_delim(&csv, (unsigned char)form.delimiter);
    csv_set_quote(&csv, (unsigned char)form.quote);
    csv_set_blk_size(&csv, 1 << 20);
    row_parser parser = {.visit = visit, .user = user, .row_line = 1};
    bool is_valid = true;
    for (size_t at = 0, size = 0; at < text->size && is_valid && !parser.stopped; at += size) {
        size = strcspn(text->bytes + at, "\n");
        size += at + size < text->size;
        parser.line++;
        is_valid = parse_line(&csv, text->bytes + at, size, &parser);
    }
    is_valid = parser.stopped || (is_valid && csv_fini(&csv, end_cell, end_row, &parser) == 0);
    csv_free(&csv);
    buffer_free(&parser.text);
    buffer_free(&parser.starts);
    return is_valid ? 0 : parser.row_line;
}

// The search for the header keeps the row that is most like one so far.
typedef struct header {
    const table_request *request;
    dialect trying, form;
    row names;
    size_t found; // requested columns in it
    int indices[MAX_COLUMNS];
    bool failed;
} header;

static void free_names(row *names) {
    for (size_t i = 0; i < names->count; i++)
        free((char *)names->cells[i]);
    free(names->cells);
}

static bool consider_header(void *user, const row *current) {
    header *best = user;
    if (current->line > MAX_HEADER_LINE)
        return false;
    size_t found = 0;
    for (size_t c = 0; c < best->request->column_count; c++)
        found +=
            find_column(best->request->columns[c], current->cells, current->count) != NO_COLUMN;
    // Without a match, guess the first row of several cells, to list them in the message.
    bool better_guess = found == 0 && current->count > 1 &&
                        (best->names.count < 2 || current->line < best->names.line);
    if (found > best->found || (best->found == 0 && better_guess) || best->names.count == 0) {
        free_names(&best->names);
        best->names =
            (row){allocate(current->count, sizeof(char *)), current->count, current->line};
        for (size_t i = 0; i < current->count; i++)
            best->names.cells[i] = copy_text(current->cells[i], strlen(current->cells[i]));
        best->found = found;
        best->form = best->trying;
    }
    return best->found < best->request->column_count;
}

static bool repeats_header(const header *head, const row *current) {
    bool same = current->count == head->names.count && current->count > 1;
    for (size_t i = 0; same && i < current->count; i++)
        same = strcmp(current->cells[i], head->names.cells[i]) == 0;
    return same;
}

// Spreadsheets add empty cells at the end of the header, of the rows, or of both.
static size_t filled_width(const row *cells) {
    size_t width = cells->count;
    while (width > 0 && is_blank(cells->cells[width - 1]))
        width--;
    return width;
}

static bool take_data_row(void *user, const row *current) {
    header *head = user;
    const table_request *request = head->request;
    if (!request->no_header && (current->line <= head->names.line || repeats_header(head, current)))
        return true;
    if (current->count < filled_width(&head->names) || filled_width(current) > head->names.count) {
        head->failed = true;
        return fail("%s, line %zu: the row has %zu cells, and the %s on line %zu has %zu",
                    display_name(request->path), current->line, current->count,
                    request->no_header ? "row" : "header", head->names.line, head->names.count);
    }
    const char *cells[MAX_COLUMNS];
    for (size_t c = 0; c < request->column_count; c++)
        cells[c] =
            (size_t)head->indices[c] < current->count ? current->cells[head->indices[c]] : "";
    head->failed = !request->take_row(request->user, cells, current->line);
    return !head->failed;
}

static bool visit_all(void *user, const row *current) {
    (void)user;
    (void)current;
    return true;
}

// Many tab-separated files never quote, and their quotes are text.
static dialect with_right_quote(const buffer *text, dialect form) {
    if (form.delimiter == '\t' && visit_rows(text, form, visit_all, NULL) != 0)
        form.quote = 0;
    return form;
}

static bool name_by_numbers(void *user, const row *first) {
    row *names = user;
    *names = (row){allocate(first->count, sizeof(char *)), first->count, first->line};
    for (size_t i = 0; i < first->count; i++)
        names->cells[i] = format_text("%zu", i + 1);
    return false;
}

static bool number_the_columns(header *head, const buffer *text) {
    const char *given = head->request->delimiter, *first = text->bytes + strspn(text->bytes, " \n");
    if (!given)
        given = first[strcspn(first, "\t\n")] == '\t' ? "\t" : ",";
    if (strcmp(given, "tab") == 0)
        given = "\t";
    if (strlen(given) != 1)
        return fail("--delimiter must be one ASCII character, or the word tab");
    head->form = with_right_quote(text, (dialect){*given, '"'});
    visit_rows(text, head->form, name_by_numbers, &head->names);
    return true;
}

static bool report_missing(const header *head, const char *column) {
    report_column(head->request, column, head->names.cells, head->names.count);
    if (head->request->no_header)
        return fail(
            "without a header, columns go by number, and --delimiter names what separates them");
    return head->found == 0 &&
           fail("if the file has no header, add --no-header and give the columns by number; JSON "
                "and fastText files must start with their first row");
}

static bool read_rows(header *head, const buffer *text) {
    const table_request *request = head->request;
    for (size_t c = 0; c < request->column_count; c++)
        if ((head->indices[c] =
                 find_column(request->columns[c], head->names.cells, head->names.count)) < 0)
            return report_missing(head, request->columns[c]);
    head->form = with_right_quote(text, head->form);
    size_t broken = visit_rows(text, head->form, take_data_row, head);
    if (broken)
        return fail(
            "%s, line %zu: a quoted cell does not end properly; a quote inside one is written \"\"",
            display_name(request->path), broken);
    return !head->failed;
}

bool read_delimited(const table_request *request, const buffer *text) {
    static const dialect dialects[] = {{',', '"'}, {';', '"'}, {'\t', '"'}, {'|', '"'}, {'\t', 0}};
    header head = {.request = request};
    for (size_t d = 0;
         !request->no_header && d < COUNT_OF(dialects) && head.found < request->column_count; d++) {
        head.trying = dialects[d];
        visit_rows(text, head.trying, consider_header, &head);
    }
    bool ok = (!request->no_header || number_the_columns(&head, text)) && read_rows(&head, text);
    free_names(&head.names);
    return ok;
}
