// `samebits __complete WORD...` tells the scripts of this folder what the last word can become.
//
// It prints "files", "folders" or "words" on the first line, and then a line WORD[:DESCRIPTION] for
// each word. The shell picks those that fit what was typed. All of it is read from the help texts,
// so a command in C or in Python needs no list of its own. In a help text, a placeholder such as
// FILE or cpu|gpu|NAME stands for a value, and its lower-case parts are literal choices.
#include "cli/commands.h"

#include <ctype.h>
#include <sys/wait.h>
#include <unistd.h>

// This is a line of a help text, "  NAME [PLACEHOLDER]  DESCRIPTION", for a command or an option.
typedef struct entry {
    const char *name, *placeholder, *description; // The placeholder is "" if there is no value.
} entry;

typedef struct help_page {
    buffer text;    // The pointers below point into it.
    char *operands; // This is the usage line after the command's name, or NULL.
    buffer entries; // of entry
} help_page;

// Ends `text` at the first `separator`, and returns what follows that, or else an empty string.
static char *split_at(char *text, const char *separator) {
    char *found = strstr(text, separator);
    if (!found)
        return text + strlen(text);
    *found = '\0';
    return found + strlen(separator);
}

// Returns the output of `samebits help [COMMAND]`. It runs in a child, as Python replaces a
// process.
static buffer capture_help(command_function dispatch, char *command) {
    buffer text = {0};
    buffer_printf(&text, "%s", "");
    int ends[2];
    if (pipe(ends) != 0)
        return text;
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        char name[] = "help";
        exit(dispatch(command ? 2 : 1, (char *[]){name, command, NULL}));
    }
    close(ends[1]);
    char block[4096];
    for (ssize_t size; (size = read(ends[0], block, sizeof block)) > 0;)
        buffer_append(&text, block, (size_t)size);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return text;
}

static entry parse_entry(char *line) {
    char *description = split_at(line, "  ");
    // Of "-h, --help", the long name is offered.
    char *name = strstr(line, ", ") ? split_at(line, ", ") : line;
    const char *placeholder = split_at(name, " ");
    return (entry){.name = name,
                   .placeholder = placeholder,
                   .description = description + strspn(description, " ")};
}

// Reads the options of a command, or the list of commands if `command` is NULL.
static help_page read_help(command_function dispatch, char *command) {
    static const char usage[] = "usage: samebits ";
    help_page page = {.text = capture_help(dispatch, command)};
    for (char *line = page.text.bytes, *next; *line; line = next) {
        next = split_at(line, "\n");
        if (strncmp(line, "example", strlen("example")) == 0)
            break;
        if (strncmp(line, usage, strlen(usage)) == 0) {
            page.operands = split_at(line + strlen(usage), " ");
        } else if (strspn(line, " ") == 2 && (line[2] == '-' || !command)) {
            const entry parsed = parse_entry(line + 2);
            buffer_append(&page.entries, &parsed, sizeof parsed);
        }
    }
    return page;
}

static void help_page_free(help_page *page) {
    buffer_free(&page->text);
    buffer_free(&page->entries);
}

// Returns the placeholder of the option that `word` names, with or without "=VALUE", or else "".
static const char *placeholder_of_option(const help_page *page, const char *word) {
    const size_t length = strcspn(word, "=");
    const entry *entries = ITEMS(page->entries, entry);
    for (size_t i = 0; i < page->entries.size / sizeof(entry); i++)
        if (strlen(entries[i].name) == length && strncmp(entries[i].name, word, length) == 0)
            return entries[i].placeholder;
    return "";
}

// Returns the placeholder of the operand at that index, or "" if the command takes fewer. It skips
// what the usage line has in brackets, and cuts the line into words.
static const char *placeholder_of_operand(char *operands, int index) {
    for (char *word = operands, *next; *word; word = next) {
        next = split_at(word, *word == '[' ? "] " : " ");
        if (*word != '[' && index-- == 0)
            return word;
    }
    return "";
}

// Offers the options, or else the commands, of a page.
static void offer_entries(const help_page *page, bool options) {
    puts("words");
    const entry *entries = ITEMS(page->entries, entry);
    for (size_t i = 0; i < page->entries.size / sizeof(entry); i++)
        if ((entries[i].name[0] == '-') == options)
            printf("%s:%s\n", entries[i].name, entries[i].description);
}

static void offer_commands(command_function dispatch, const char *typed) {
    help_page page = read_help(dispatch, NULL);
    offer_entries(&page, *typed == '-');
    help_page_free(&page);
}

// The C parser writes choices as a|b, and Python's as {a,b}.
static void offer_choices(const char *choices) {
    static const char separators[] = "{,|}";
    puts("words");
    while (*(choices += strspn(choices, separators))) {
        const size_t length = strcspn(choices, separators);
        if (islower((unsigned char)*choices))
            printf("%.*s\n", (int)length, choices);
        choices += length;
    }
}

static void offer_value(const char *placeholder) {
    if (strcmp(placeholder, "FILE") == 0) {
        puts("files");
    } else if (strcmp(placeholder, "DIR") == 0) {
        puts("folders");
    } else if (strcmp(placeholder, CASE_NAME_HINT) == 0) {
        char *names = case_names();
        offer_choices(names);
        free(names);
    } else {
        offer_choices(placeholder);
    }
}

// An operand is a file unless its placeholder says otherwise.
static void offer_operand(command_function dispatch, const help_page *page, int index) {
    const char *placeholder = placeholder_of_operand(page->operands, index);
    if (!*placeholder)
        offer_entries(page, true);
    else if (strcmp(placeholder, "COMMAND") == 0)
        offer_commands(dispatch, "");
    else if (strchr(placeholder, '|') || strcmp(placeholder, "DIR") == 0)
        offer_value(placeholder);
    else
        puts("files");
}

// `words` are those after the command's name, and the last one is being typed.
static void offer_argument(command_function dispatch, const help_page *page, int count,
                           char **words) {
    const bool runs_a_program = strstr(page->operands, "[ARGUMENTS]");
    const char *typed = words[count - 1], *awaited = "";
    bool options_ended = false;
    int operands = 0;
    for (int i = 0; i < count - 1; i++) {
        const char *word = words[i];
        if (*awaited) {
            // Python shows "..." for an option that takes all later words, as -m does.
            operands += strcmp(awaited, "...") == 0;
            awaited = "";
        } else if (options_ended || word[0] != '-' || !word[1]) {
            operands++;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!strchr(word, '=')) {
            awaited = placeholder_of_option(page, word);
        }
    }
    if (runs_a_program && operands > 0)
        puts("files"); // The rest belongs to the program.
    else if (*awaited)
        offer_value(awaited);
    else if (*typed != '-' || options_ended)
        offer_operand(dispatch, page, operands);
    else if (strchr(typed, '='))
        offer_value(placeholder_of_option(page, typed));
    else
        offer_entries(page, true);
}

int print_candidates(command_function dispatch, int count, char **words) {
    if (count < 2) {
        offer_commands(dispatch, count ? words[0] : "");
        return 0;
    }
    help_page page = read_help(dispatch, words[0]);
    if (page.operands)
        offer_argument(dispatch, &page, count - 1, words + 1);
    else
        puts("files"); // The command is unknown, or its Python package is missing.
    help_page_free(&page);
    return 0;
}
