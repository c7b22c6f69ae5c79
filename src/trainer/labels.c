#include "trainer/labels.h"

#include "common/text.h"

// A column of whole numbers that passed through floats has 5.0 for 5.
char *tidy_label(const char *text) {
    char *label = tidy_text(text), *digits = label + (*label == '-');
    char *end = digits + strspn(digits, "0123456789");
    if (end > digits && strcmp(end, ".0") == 0)
        *end = 0;
    return label;
}

char *next_label(const char **text, const char *separators) {
    const size_t length = strcspn(*text, separators);
    char *item = copy_text(*text, length), *label = tidy_label(item);
    free(item);
    *text += length + ((*text)[length] != 0);
    return label;
}

bool is_missing_label(const train_settings *settings, const char *label) {
    bool is_missing = !*label;
    for (const char *rest = settings->missing_labels; rest && *rest && !is_missing;) {
        char *listed = next_label(&rest, ",");
        is_missing = strcmp(listed, label) == 0;
        free(listed);
    }
    return is_missing;
}

bool may_mean_missing(const char *label) {
    // These are what people type, and what R, pandas, spreadsheets, SAS and databases export.
    static const char *const spellings[] = {
        "n/a",    "n.a.",    "n.a",   "na",        "<na>",    "nan",     "-nan", "null",
        "(null)", "none",    "nil",   "undefined", "missing", "(blank)", "#n/a", "#na",
        "#null!", "#value!", "#ref!", "#div/0!",   "#name?",  "#num!",   "\\n",  "?",
        ".",      "-",       "--",    "–",         "—"};
    char *normalized = normalize_text(label);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(spellings) && !found; i++)
        found = strcmp(normalized, spellings[i]) == 0;
    free(normalized);
    return found;
}

typedef struct part_counts {
    size_t all, known; // a known part is also a label by itself
} part_counts;

static part_counts count_parts(const string_set *labels, const char *label, char separator) {
    part_counts counts = {0};
    while (*label) {
        char *part = next_label(&label, (const char[]){separator, 0});
        counts.all += *part != 0;
        counts.known += string_set_find(labels, part) >= 0;
        free(part);
    }
    return counts;
}

// Names of classes hold these characters too, as in "Sci/Tech" or "Food, drink". The less a
// character says by itself, the more of the parts must also be labels of their own.
char likely_separator(const train_settings *settings, const string_set *labels, const char *label) {
    for (const char *mark = ",;|"; *mark; mark++)
        if (strchr(label, *mark) &&
            (settings->multi_label || count_parts(labels, label, *mark).known > 0))
            return *mark;
    for (const char *mark = "/+&: "; *mark && settings->multi_label; mark++) {
        const part_counts parts = count_parts(labels, label, *mark);
        if (parts.all > 1 && parts.known == parts.all)
            return *mark;
    }
    return 0;
}

bool may_be_bracketed_list(const train_settings *settings, const char *cell) {
    return cell[0] == '[' && ends_with(cell, "]") &&
           (settings->multi_label || strpbrk(cell, ",'\""));
}
