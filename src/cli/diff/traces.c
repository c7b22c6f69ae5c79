// Reads and compares traces. Names and values stay escaped as they are in the file.
#include "cli/diff/diff.h"

enum { MAX_LISTED_RECORDS = 1000 };

// The kinds up to STEP are compared in order, and the others are collected or checked.
typedef enum { INPUT, UPLOAD, TENSOR, OP, STEP, SETTING, ABOUT, END, FORMAT, KINDS } record_kind;
static const char *const kind_names[] = {
    "input", "upload", "tensor", "op", "step", "setting", "about", "end", "samebits-trace"};

typedef struct record {
    record_kind kind;
    const char *name, *value, *step;
} record;

typedef struct trace {
    json_t *about, *settings;
    buffer records; // of record: those up to STEP
    size_t next;
} trace;

// Cuts the line into its three fields.
static bool parse_record(record *r, char *line) {
    char *name = strchr(line, '\t'), *value = name ? strchr(name + 1, '\t') : NULL;
    if (!value || strchr(value + 1, '\t'))
        return false;
    *name++ = *value++ = 0;
    value[strcspn(value, "\r")] = 0;
    r->name = name;
    r->value = value;
    for (r->kind = 0; r->kind < KINDS && strcmp(kind_names[r->kind], line) != 0;)
        r->kind++;
    return r->kind < KINDS;
}

// A setting may change during a run, so each value after the first gets a key of its own.
static void add_setting(json_t *settings, const record *r) {
    char *key = json_object_get(settings, r->name)
                    ? format_text("%s (again, in step %s)", r->name, r->step)
                    : format_text("%s", r->name);
    const char *earlier = text_member(settings, key);
    char *value = format_text("%s%s%s", earlier ? earlier : "", earlier ? ", " : "", r->value);
    json_object_set_new_nocheck(settings, key, json_string_nocheck(value));
    free(key);
    free(value);
}

static bool parse_trace(trace *parsed, compared_file *file) {
    *parsed = (trace){.about = checked(json_object()), .settings = checked(json_object())};
    record r = {.step = "0"};
    char *line = file->contents.bytes, *end = line + file->contents.size;
    for (size_t number = 1; line < end; number++) {
        char *next = line + strcspn(line, "\n");
        bool is_last = next + strspn(next, " \t\r\n") == end;
        *next = 0;
        if (!parse_record(&r, line) || (r.kind == FORMAT) != (number == 1)) {
            if (is_last)
                break;
            return fail("%s, line %zu: this is not a record of a trace", file->name, number);
        }
        if (r.kind == FORMAT && strcmp(r.value, "1") != 0)
            return fail("%s is a trace of format %s, and this samebits reads format 1", file->name,
                        r.value);
        if (r.kind == END)
            return (is_last && strtoull(r.value, NULL, 10) == number - 1) ||
                   fail("%s is truncated or edited: its end record on line %zu counts %s records",
                        file->name, number, r.value);
        if (r.kind == STEP)
            r.step = r.value;
        if (r.kind <= STEP)
            buffer_append(&parsed->records, &r, sizeof r);
        else if (r.kind == SETTING)
            add_setting(parsed->settings, &r);
        else if (r.kind == ABOUT)
            json_object_set_new_nocheck(parsed->about, r.name, json_string_nocheck(r.value));
        line = next + 1;
    }
    return fail(
        "%s is truncated: it stops in step %s without an end record, as when a run is killed",
        file->name, r.step);
}

static const record *next_record(trace *from, bool with_ops) {
    while (from->next < from->records.size / sizeof(record)) {
        const record *r = &ITEMS(from->records, record)[from->next++];
        if (with_ops || (r->kind != OP && r->kind != UPLOAD))
            return r;
    }
    return NULL;
}

typedef struct findings {
    size_t equal;
    const record *first; // that differs, or that the other trace does not have
    bool data_differs, paths_differ;
    bool op_differs; // after all that came before it was equal
} findings;

static void report_divergence(const record *a, const record *b, compared_file files[2]) {
    const record *some = a ? a : b;
    json_t *line = NULL;
    if (a && b)
        line = shown("the runs part in step %s: %s has %s %s where %s has %s %s", a->step,
                     files[0].name, kind_names[a->kind], a->kind == STEP ? a->value : a->name,
                     files[1].name, kind_names[b->kind], b->kind == STEP ? b->value : b->name);
    else if (some)
        line = shown("%s ends where %s goes on, in step %s", files[a != NULL].name,
                     files[a == NULL].name, some->step);
    verdict_line("%s", json_string_value(line));
    verdict_append("details", line);
}

static bool are_of_one_name(const record *a, const record *b) {
    return a && b && a->kind == b->kind && strcmp(a->name, b->name) == 0;
}

// Lists the records from a and b to the end of their step that differ, as far as they line up.
static void list_rest_of_step(const record *a, const record *b, trace traces[2], bool with_ops) {
    for (size_t count = 0;
         are_of_one_name(a, b) && a->kind != STEP && count < MAX_LISTED_RECORDS;) {
        if (strcmp(a->value, b->value) != 0) {
            verdict_difference(kind_names[a->kind], a->name, shown_pair(a->value, b->value), NULL);
            count++;
        }
        a = next_record(&traces[0], with_ops);
        b = next_record(&traces[1], with_ops);
    }
}

// Reports the first input that differs, if one comes first, and the first result that differs.
static findings compare_records(trace traces[2], compared_file files[2]) {
    bool with_ops = json_equal(json_object_get(traces[0].about, "level"),
                               json_object_get(traces[1].about, "level"));
    findings found = {0};
    for (;;) {
        const record *a = next_record(&traces[0], with_ops), *b = next_record(&traces[1], with_ops);
        if (!a && !b)
            return found;
        if (!are_of_one_name(a, b) || (a->kind == STEP && strcmp(a->value, b->value) != 0)) {
            report_divergence(a, b, files);
            found.first = found.first ? found.first : a ? a : b;
            found.paths_differ = true;
            return found;
        }
        bool is_data = a->kind == INPUT || a->kind == UPLOAD;
        if (strcmp(a->value, b->value) == 0) {
            found.equal += a->kind != STEP;
        } else if (!is_data || !found.data_differs) {
            json_t *line =
                shown("first %s that differs: step %s, %s %s", is_data ? "input" : "result",
                      a->step, kind_names[a->kind], a->name);
            verdict_line("%s", json_string_value(line));
            verdict_append("details", line);
            verdict_line("  %s in %s", a->value, files[0].name);
            verdict_line("  %s in %s", b->value, files[1].name);
            found.first = found.first ? found.first : a;
            found.data_differs |= is_data;
            found.op_differs = a->kind == OP;
            if (!is_data) {
                list_rest_of_step(a, b, traces, with_ops);
                return found;
            }
            verdict_difference(kind_names[a->kind], a->name, shown_pair(a->value, b->value), NULL);
        }
    }
}

static void report_first_step(const record *first) {
    if (!first) {
        verdict_set("headline", shown("The results are equal, but the settings differ"));
        return;
    }
    const json_int_t step = strtoll(first->step, NULL, 10);
    verdict_set("step", json_integer(step));
    verdict_set("headline", shown("The runs part in step %lld", step));
}

static int compare(trace traces[2], compared_file files[2]) {
    verdict_set("devices", shown_pair(text_member(traces[0].about, "device"),
                                      text_member(traces[1].about, "device")));
    report_values((value_group){"about", "note, other", ""}, traces[0].about, traces[1].about);
    bool settings_differ = report_values((value_group){"settings", "setting", ""},
                                         traces[0].settings, traces[1].settings) > 0;
    findings found = compare_records(traces, files);
    if (!found.first && !settings_differ) {
        verdict_line("equal: %zu tensors", found.equal);
        verdict_set("headline", shown("The runs are equal"));
        return EXIT_EQUAL;
    }
    verdict_line("different: %zu tensors are equal%s", found.equal,
                 found.first ? " up to there" : ", which is all of them");
    report_first_step(found.first);
    if (found.paths_differ && !found.data_differs && !settings_differ)
        verdict_cause("the programs, or settings that they do not record", NULL);
    else if (found.op_differs && !found.data_differs && !settings_differ)
        verdict_cause("arithmetic, unless the program gave that op a number that it did not record",
                      "run samebits verify on both devices");
    else
        report_cause(found.data_differs, settings_differ);
    return EXIT_DIFFERENT;
}

int diff_traces(compared_file files[2]) {
    trace traces[2] = {0};
    int status = parse_trace(&traces[0], &files[0]) && parse_trace(&traces[1], &files[1])
                     ? compare(traces, files)
                     : EXIT_COULD_NOT_RUN;
    for (int i = 0; i < 2; i++) {
        json_decref(traces[i].about);
        json_decref(traces[i].settings);
        buffer_free(&traces[i].records);
    }
    return status;
}
