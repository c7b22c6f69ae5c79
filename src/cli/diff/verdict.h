// Gathers the verdict of samebits diff, which becomes its text or its JSON. The members are those
// of Verdict in the Python package's _run/traces/verdict.py.
#pragma once

#include "cli/commands.h"

// Between these two calls there is one verdict. With `is_json`, its lines are held back, and
// verdict_end prints it whole. It returns the exit status.
void verdict_begin(const char *const paths[2], bool is_json);
int verdict_end(int status);

// Returns a JSON string with the text as print_line prints it, so that it is always valid UTF-8.
json_t *shown(const char *format, ...) PRINTF_LIKE(1);
// Returns two such strings, of which each is null if its text is NULL.
json_t *shown_pair(const char *first, const char *second);

// These two take over the value. verdict_append adds it to a member that is a list.
void verdict_set(const char *member, json_t *value);
void verdict_append(const char *member, json_t *value);
// Takes the members of the verdict that Python has printed. Returns false if there is none.
bool verdict_read(FILE *printed);

// Adds a line to the text.
void verdict_line(const char *format, ...) PRINTF_LIKE(1);
// Adds the line that names the cause. The advice may be NULL.
void verdict_cause(const char *cause, const char *advice);
// Lists a tensor, file or case that differs. It takes over `values`, which may be NULL, and
// `detail`. The result is borrowed, for adding further members.
json_t *verdict_difference(const char *kind, const char *name, json_t *values, json_t *detail);
void verdict_setting(const char *group, const char *name, const char *first, const char *second);
