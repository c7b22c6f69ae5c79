// Gathers the verdict of samebits diff, and prints it as text or as JSON.
#include "cli/diff/verdict.h"

#include "common/files.h"

#include <errno.h>
#include <unistd.h>

#define DIFF_FORMAT "samebits-diff"
#define MESSAGE_PREFIX "samebits: "
enum { DIFF_FORMAT_VERSION = 1 };

static const char *const verdict_names[] = {
    [EXIT_EQUAL] = "equal", [EXIT_DIFFERENT] = "different", [EXIT_COULD_NOT_RUN] = "could not run"};

static struct {
    json_t *members;
    bool is_json;
    // For JSON, standard error goes to this file, because the reason for a failure may come from
    // any reader of a file, or from Python.
    FILE *messages;
    int standard_error;
} verdict;

static json_t *shown_from_list(const char *format, va_list arguments) {
    buffer text = {0};
    char *line = NULL;
    size_t size = 0;
    buffer_vprintf(&text, format, arguments);
    FILE *stream = checked(open_memstream(&line, &size));
    print_line(stream, "%s", text.bytes);
    fclose(stream);
    json_t *string = checked(json_stringn(checked(size ? line : NULL), size - 1));
    free(line);
    buffer_free(&text);
    return string;
}

json_t *shown(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *string = shown_from_list(format, arguments);
    va_end(arguments);
    return string;
}

json_t *shown_pair(const char *first, const char *second) {
    return checked(json_pack("[o? o?]", first ? shown("%s", first) : NULL,
                             second ? shown("%s", second) : NULL));
}

void verdict_set(const char *member, json_t *value) {
    json_object_set_new(verdict.members, member, checked(value));
}

void verdict_append(const char *member, json_t *value) {
    json_array_append_new(json_object_get(verdict.members, member), checked(value));
}

bool verdict_read(FILE *printed) {
    rewind(printed);
    return json_object_update_new(verdict.members, json_loadf(printed, 0, NULL)) == 0;
}

void verdict_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *line = shown_from_list(format, arguments);
    va_end(arguments);
    if (!verdict.is_json)
        print_line(stdout, "%s", json_string_value(line));
    verdict_append("lines", line);
}

void verdict_cause(const char *cause, const char *advice) {
    verdict_line("cause: %s%s%s", cause, advice ? "; " : "", advice ? advice : "");
    verdict_set("cause", shown("%s", cause));
    verdict_set("advice", advice ? shown("%s", advice) : json_null());
}

json_t *verdict_difference(const char *kind, const char *name, json_t *values, json_t *detail) {
    json_t *difference =
        json_pack("{ss so so so?}", "kind", kind, "name", shown("%s", name), "values",
                  values ? values : shown_pair(NULL, NULL), "detail", detail);
    verdict_append("differences", difference);
    return difference;
}

void verdict_setting(const char *group, const char *name, const char *first, const char *second) {
    verdict_append("settings", json_pack("{ss so so}", "group", group, "name", shown("%s", name),
                                         "values", shown_pair(first, second)));
}

// Restores standard error, and prints what it has missed. This runs at an exit for lack of memory
// too, so it allocates nothing.
static void release_messages(void) {
    if (!verdict.messages)
        return;
    dup2(verdict.standard_error, STDERR_FILENO);
    close(verdict.standard_error);
    rewind(verdict.messages);
    char chunk[4096];
    for (size_t size = 0; (size = fread(chunk, 1, sizeof chunk, verdict.messages)) > 0;)
        fwrite(chunk, 1, size, stderr);
    fclose(verdict.messages);
    verdict.messages = NULL;
}

static void hold_messages(void) {
    verdict.messages = tmpfile();
    if (!verdict.messages) {
        note("cannot make a temporary file, so the JSON gives no cause of a failure: %s",
             strerror(errno));
        return;
    }
    verdict.standard_error = dup(STDERR_FILENO);
    dup2(fileno(verdict.messages), STDERR_FILENO);
    atexit(release_messages);
}

// Makes the last message the cause. Python's warnings are no messages of ours.
static void take_cause_from_messages(void) {
    char *line = NULL;
    size_t capacity = 0;
    rewind(verdict.messages);
    while (getline(&line, &capacity, verdict.messages) > 0) {
        line[strcspn(line, "\n")] = 0;
        if (strncmp(line, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)) == 0)
            verdict_set("cause", shown("%s", line + strlen(MESSAGE_PREFIX)));
    }
    free(line);
}

void verdict_begin(const char *const paths[2], bool is_json) {
    verdict.is_json = is_json;
    verdict.members = checked(
        json_pack("{ss si sn sn so sn sn sn sn sb sn s[] sn s[] s[] si s[] s[]}", "format",
                  DIFF_FORMAT, "format_version", DIFF_FORMAT_VERSION, "verdict", "kind", "names",
                  shown_pair(display_name(paths[0]), display_name(paths[1])), "devices", "headline",
                  "step", "rank", "is_after_step", false, "cause", "details", "advice",
                  "differences", "ops", "differing_ops", 0, "settings", "lines"));
    verdict_set("devices", shown_pair(NULL, NULL));
    if (is_json)
        hold_messages();
}

int verdict_end(int status) {
    if (status != EXIT_EQUAL && status != EXIT_DIFFERENT) {
        status = EXIT_COULD_NOT_RUN;
        verdict_set("headline", json_string("Nothing could be compared"));
        if (verdict.messages)
            take_cause_from_messages();
    }
    release_messages();
    verdict_set("verdict", json_string(verdict_names[status]));
    if (verdict.is_json)
        print_json(verdict.members);
    json_decref(verdict.members);
    return status;
}
