// Parses command lines by a table of options, which also gives the help text.
#pragma once

#include "common/messages.h"

// The comments give the type of the variable that holds the value.
typedef enum option_type {
    OPTION_FLAG,     // bool
    OPTION_TEXT,     // const char *
    OPTION_CHOICE,   // int: the index of the value in `hint`, whose choices have | between them
    OPTION_COUNT,    // int64_t, from `lowest` to `highest`
    OPTION_SEED,     // uint64_t
    OPTION_FLOAT,    // float, finite and not negative
    OPTION_FRACTION, // int64_t millionths, from 0 to below 1
} option_type;

#define MILLION 1000000

// Tables have a row for each option, with the members in this order.
typedef struct option {
    const char *name; // without the dashes
    option_type type;
    void *value;
    const char *hint;    // stands for the value in the help, and guides the shell's completion
    const char *initial; // parsed like a user's value
    const char *help;
    int64_t lowest, highest;
    bool *given; // optional; set if the command line has the option
} option;

typedef struct command_line {
    const char *usage, *description, *example;
    const option *options;
    size_t option_count;
    const char **operands; // filled in
    size_t operand_count;  // exactly this many
} command_line;

#define OPTIONS(array) .options = (array), .option_count = COUNT_OF(array)

enum { KEEP_GOING = -1, EXIT_USAGE = 2 };

// argv[0] is the command's name. Returns KEEP_GOING, or the exit status after help or an error.
int parse_command_line(const command_line *line, int argc, char **argv);

// Finds `text` among choices such as "a|b|c". `subject` names it in the message if it is not there.
bool parse_choice(int *index, const char *subject, const char *text, const char *choices);
bool parse_option_value(const option *o, const char *text);
// Returns the one spelling of the value that parse_option_value reads back exactly. Free it.
char *option_value_text(const option *o);

// clang-format off
#define DEVICE_OPTION(variable) {"device", OPTION_TEXT, &(variable), "cpu|gpu|INDEX|NAME", NULL, \
    "the device; part of a name is enough (default: SAMEBITS_DEVICE, else the best)"}
// clang-format on
