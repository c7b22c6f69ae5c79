#include "common/options.h"

#include "common/suggestion.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

static bool parse_unsigned(uint64_t *value, const char *text) {
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return *text && strspn(text, "0123456789") == strlen(text) && errno == 0;
}

// The program never sets a locale, so the decimal mark is a point.
static bool is_decimal(const char *text, const char *end) {
    return *text && !*end && strspn(text, "0123456789.eE+-") == strlen(text);
}

// Returns the choice at that index in a list such as "a|b|c", or NULL.
static const char *choice_at(const char *choices, int index, size_t *length) {
    for (; choices && index > 0; index--)
        choices = strchr(choices, '|') ? strchr(choices, '|') + 1 : NULL;
    *length = choices ? strcspn(choices, "|") : 0;
    return choices;
}

bool parse_choice(int *index, const char *subject, const char *text, const char *choices) {
    size_t length = 0;
    const char *choice = NULL;
    for (int i = 0; (choice = choice_at(choices, i, &length)); i++) {
        if (strlen(text) == length && strncmp(text, choice, length) == 0) {
            *index = i;
            return true;
        }
    }
    char *hint = suggestion(text, choices);
    note("%s is \"%s\", and must be one of %s%s", subject, text, choices, hint);
    free(hint);
    return false;
}

bool parse_option_value(const option *o, const char *text) {
    uint64_t whole = 0;
    char *end = NULL;
    switch (o->type) {
    case OPTION_FLAG:
        *(bool *)o->value = strcmp(text, "yes") == 0;
        return true;
    case OPTION_TEXT:
        *(const char **)o->value = text;
        return *text || fail("--%s is empty", o->name);
    case OPTION_CHOICE: {
        char subject[64];
        snprintf(subject, sizeof subject, "--%s", o->name);
        return parse_choice(o->value, subject, text, o->hint);
    }
    case OPTION_COUNT:
        if (!parse_unsigned(&whole, text) || whole < (uint64_t)o->lowest ||
            whole > (uint64_t)o->highest)
            return fail("--%s is \"%s\", and must be a whole number from %" PRId64 " to %" PRId64,
                        o->name, text, o->lowest, o->highest);
        *(int64_t *)o->value = (int64_t)whole;
        return true;
    case OPTION_SEED:
        return parse_unsigned(o->value, text) ||
               fail("--%s is \"%s\", and must be a whole number from 0 to 2^64 - 1", o->name, text);
    case OPTION_FLOAT: {
        float value = *(float *)o->value = strtof(text, &end);
        return (is_decimal(text, end) && isfinite(value) && !signbit(value)) ||
               fail("--%s is \"%s\", and must be a number such as 0.01, not negative", o->name,
                    text);
    }
    default: {
        double millionths = round(strtod(text, &end) * MILLION);
        if (!is_decimal(text, end) || !(millionths >= 0 && millionths < MILLION))
            return fail("--%s is \"%s\", and must be a number such as 0.2, at least 0 and below 1",
                        o->name, text);
        *(int64_t *)o->value = (int64_t)millionths;
        return true;
    }
    }
}

static char *shortest_float_text(float value) {
    for (int digits = 1;; digits++) {
        char *text = format_text("%.*g", digits, (double)value);
        if (strtof(text, NULL) == value)
            return text;
        free(text);
    }
}

char *option_value_text(const option *o) {
    size_t length = 0;
    const char *text = NULL;
    switch (o->type) {
    case OPTION_FLAG:
        return format_text("%s", *(bool *)o->value ? "yes" : "no");
    case OPTION_TEXT:
        text = *(const char **)o->value;
        return format_text("%s", text ? text : "");
    case OPTION_CHOICE:
        text = choice_at(o->hint, *(int *)o->value, &length);
        return format_text("%.*s", (int)length, text);
    case OPTION_COUNT:
        return format_text("%" PRId64, *(int64_t *)o->value);
    case OPTION_SEED:
        return format_text("%" PRIu64, *(uint64_t *)o->value);
    case OPTION_FLOAT:
        return shortest_float_text(*(float *)o->value);
    default:
        return format_text("%g", (double)*(int64_t *)o->value / MILLION);
    }
}

// src/cli/completion reads this layout, which is also that of Python's argparse.
static void print_help(const command_line *line) {
    enum { HELP_COLUMN = 28, LEAST_GAP = 2 };
    printf("usage: samebits %s\n\n%s\n\noptions:\n", line->usage, line->description);
    printf("%-*sshow this help message and exit\n", HELP_COLUMN, "  -h, --help");
    for (size_t i = 0; i < line->option_count; i++) {
        const option *o = &line->options[i];
        const int width = printf("  --%s%s%s", o->name, o->hint ? " " : "", o->hint ? o->hint : "");
        if (width + LEAST_GAP > HELP_COLUMN)
            printf("\n%*s%s", HELP_COLUMN, "", o->help);
        else
            printf("%*s%s", HELP_COLUMN - width, "", o->help);
        if (o->initial)
            printf(" (default: %s)", o->initial);
        printf("\n");
    }
    printf("\nexample:\n  samebits %s\n", line->example);
}

static void report_unknown_option(const command_line *line, const char *command, const char *word) {
    buffer known = {0};
    buffer_printf(&known, "--help");
    for (size_t i = 0; i < line->option_count; i++)
        buffer_printf(&known, "|--%s", line->options[i].name);
    char *name = copy_text(word, strcspn(word, "=")), *hint = suggestion(name, known.bytes);
    if (*hint)
        note("%s has no option %s%s", command, name, hint);
    else
        note("%s has no option %s; see samebits help %s", command, name, command);
    free(hint);
    free(name);
    buffer_free(&known);
}

// Takes --name, --name VALUE or --name=VALUE at argv[*at], and leaves *at on its last word.
static bool take_option(const command_line *line, int argc, char **argv, int *at) {
    const char *word = argv[*at], *name = word + 2, *equals = strchr(word, '=');
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < line->option_count && word[1] == '-'; i++) {
        const option *o = &line->options[i];
        if (strlen(o->name) != length || strncmp(o->name, name, length) != 0)
            continue;
        if (o->given)
            *o->given = true;
        if (o->type == OPTION_FLAG)
            return equals ? fail("--%s takes no value", o->name) : parse_option_value(o, "yes");
        if (!equals && *at + 1 == argc)
            return fail("--%s needs a value", o->name);
        return parse_option_value(o, equals ? equals + 1 : argv[++*at]);
    }
    report_unknown_option(line, argv[0], word);
    return false;
}

int parse_command_line(const command_line *line, int argc, char **argv) {
    for (size_t i = 0; i < line->option_count; i++)
        if (line->options[i].initial &&
            !parse_option_value(&line->options[i], line->options[i].initial))
            return EXIT_USAGE;
    size_t operands = 0;
    bool options_ended = false;
    for (int at = 1; at < argc; at++) {
        if (options_ended || argv[at][0] != '-' || !argv[at][1]) {
            if (operands < line->operand_count)
                line->operands[operands] = argv[at];
            operands++;
        } else if (strcmp(argv[at], "--help") == 0 || strcmp(argv[at], "-h") == 0) {
            print_help(line);
            return 0;
        } else if (strcmp(argv[at], "--") == 0) {
            options_ended = true;
        } else if (!take_option(line, argc, argv, &at)) {
            return EXIT_USAGE;
        }
    }
    if (operands == line->operand_count)
        return KEEP_GOING;
    note("%s was given %zu arguments beside its options, and takes %zu: samebits %s", argv[0],
         operands, line->operand_count, line->usage);
    return EXIT_USAGE;
}
