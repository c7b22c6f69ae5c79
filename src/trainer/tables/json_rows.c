// Reads JSON Lines, or one JSON array, of objects. A key that a row lacks is an empty cell.
#include "trainer/tables/table.h"

#include <jansson.h>

typedef struct json_reader {
    const table_request *request;
    const char *unit; // "line" or "item"
    bool seen[MAX_COLUMNS];
    json_t *all_keys; // an object used as a set
} json_reader;

static const char **keys_of(json_t *object) {
    const char **keys = allocate(json_object_size(object), sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    return keys;
}

static bool append_scalar(buffer *cell, const json_t *value) {
    if (json_is_object(value) || json_is_array(value))
        return false;
    char *number = json_is_number(value) || json_is_boolean(value)
                       ? checked(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)))
                       : NULL;
    const char *text = number ? number : json_is_string(value) ? json_string_value(value) : "";
    buffer_append(cell, text, strlen(text));
    free(number);
    return true;
}

static bool append_value(buffer *cell, const json_t *value) {
    if (!json_is_array(value))
        return append_scalar(cell, value);
    bool ok = true;
    buffer_append(cell, NULL, 0);
    for (size_t i = 0; ok && i < json_array_size(value); i++) {
        buffer_append(cell, &(char){LIST_SEPARATOR}, i > 0);
        ok = append_scalar(cell, json_array_get(value, i));
    }
    return ok;
}

static bool take_object(json_reader *reader, json_t *object, size_t line) {
    const table_request *request = reader->request;
    const char *name = display_name(request->path);
    if (!json_is_object(object))
        return fail("%s, %s %zu: a row must be a JSON object", name, reader->unit, line);
    const char **keys = keys_of(object), *cells[MAX_COLUMNS];
    buffer texts[MAX_COLUMNS] = {0};
    bool ok = true;
    for (size_t c = 0; ok && c < request->column_count; c++) {
        const char *column = request->columns[c];
        json_t *value = json_object_get(object, column);
        int index = value ? NO_COLUMN : find_column(column, keys, json_object_size(object));
        value = index >= 0 ? json_object_get(object, keys[index]) : value;
        reader->seen[c] |= value != NULL;
        if (index == AMBIGUOUS_COLUMN)
            ok = report_column(request, column, keys, json_object_size(object));
        else if (!append_value(&texts[c], value))
            ok = fail("%s, %s %zu: \"%s\" must be text, a number or a list of them", name,
                      reader->unit, line, column);
        cells[c] = texts[c].bytes;
    }
    for (size_t k = 0; k < json_object_size(object) && json_object_size(reader->all_keys) < 100;
         k++)
        json_object_set_new(reader->all_keys, keys[k], json_null());
    ok = ok && request->take_row(request->user, cells, line);
    for (size_t c = 0; c < request->column_count; c++)
        buffer_free(&texts[c]);
    free(keys);
    return ok;
}

static json_t *load_value(const char *at, const char *end, size_t flags, json_error_t *error) {
    const size_t size = end - at < INT32_MAX ? (size_t)(end - at) : INT32_MAX;
    return json_loadb(at, size, flags | JSON_DISABLE_EOF_CHECK, error);
}

// Returns the next key or value of valid JSON, or NULL at a closing bracket.
static json_t *next_member(const char **at, const char *end) {
    json_error_t error;
    *at += strspn(*at, " \t\n,:");
    json_t *member = load_value(*at, end, JSON_DECODE_ANY, &error);
    *at += member ? error.position : 1;
    return member;
}

// Jansson keeps only the last of equal keys, so this goes through the text of a row's object.
static bool has_each_column_once(const table_request *request, const char **at, const char *end) {
    json_t *found = json_array();
    ++*at;
    for (json_t *key = NULL; (key = next_member(at, end)); json_decref(next_member(at, end)))
        json_array_append_new(found, key);
    const size_t count = json_array_size(found);
    const char **keys = allocate(count, sizeof *keys);
    for (size_t k = 0; k < count; k++)
        keys[k] = json_string_value(json_array_get(found, k));
    bool ok = true;
    for (size_t c = 0; ok && c < request->column_count; c++)
        if (find_column(request->columns[c], keys, count) == AMBIGUOUS_COLUMN)
            ok = report_column(request, request->columns[c], keys, count);
    free(keys);
    json_decref(found);
    return ok;
}

// The text from `at` to `end` is a valid object, or an array of objects.
static bool repeats_only_unused_keys(const table_request *request, const char *at,
                                     const char *end) {
    bool ok = true;
    for (at += *at == '['; ok && (at += strspn(at, " \t\n,")) < end && *at == '{';)
        ok = has_each_column_once(request, &at, end);
    return ok;
}

// Values follow one another: a line each, or spread over several.
static bool read_values(json_reader *reader, const buffer *text) {
    bool ok = true;
    for (size_t at = 0, line = 1, counted = 0;
         ok && (at += strspn(text->bytes + at, " \t\n")) < text->size;) {
        line += line_at(text->bytes + counted, at - counted) - 1;
        counted = at;
        json_error_t error;
        const char *start = text->bytes + at, *end = text->bytes + text->size;
        json_t *value = load_value(start, end, JSON_REJECT_DUPLICATES, &error);
        if (!value && json_error_code(&error) == json_error_duplicate_key) {
            value = load_value(start, end, 0, &error);
            ok = !value || repeats_only_unused_keys(reader->request, start, start + error.position);
        }
        if (!value)
            return fail("%s, line %zu: this is not valid JSON: %s",
                        display_name(reader->request->path),
                        text->bytes[at] == '[' ? line + (size_t)error.line - 1 : line, error.text);
        reader->unit = json_is_array(value) ? "item" : "line";
        if (ok && !json_is_array(value))
            ok = take_object(reader, value, line);
        for (size_t i = 0; ok && i < json_array_size(value); i++)
            ok = take_object(reader, json_array_get(value, i), i + 1);
        json_decref(value);
        at += (size_t)error.position;
    }
    return ok;
}

bool read_json_rows(const table_request *request, const buffer *text) {
    json_reader reader = {.request = request, .all_keys = checked(json_object())};
    buffer strict = as_strict_json(text);
    bool ok = read_values(&reader, &strict);
    buffer_free(&strict);
    const char **keys = keys_of(reader.all_keys);
    for (size_t c = 0; ok && c < request->column_count; c++)
        ok = reader.seen[c] ||
             report_column(request, request->columns[c], keys, json_object_size(reader.all_keys));
    free(keys);
    json_decref(reader.all_keys);
    return ok;
}
