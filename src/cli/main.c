// The samebits program finds the subcommand, and makes sure that its output was written.
#include "cli/commands.h"
#include "common/status_line.h"
#include "common/suggestion.h"

#include <fcntl.h>
#include <unistd.h>

enum { SIGNALLED = 128 }; // A status above this reports a signal.

static int command_help(int argc, char **argv);

static const struct {
    const char *name;
    command_function run;
    int failure_status;
    const char *summary;
} commands[] = {
    {"run", command_run, EXIT_COULD_NOT_RUN,
     "run a PyTorch or spaCy program with the same bits everywhere"},
    {"show", command_in_python, EXIT_COULD_NOT_RUN, "print the summary and the steps of a trace"},
    {"diff", command_diff, EXIT_COULD_NOT_RUN,
     "find the first difference between two traces, reports, tensor files or folders"},
    {"doctor", command_in_python, EXIT_COULD_NOT_RUN,
     "check the installation, and give a remedy for each problem"},
    {"devices", command_devices, EXIT_COULD_NOT_RUN,
     "list the OpenCL devices, and the arithmetic that each gets"},
    {"verify", command_verify, EXIT_COULD_NOT_RUN,
     "check that a device gives the expected bits for every op"},
    {"tune", command_tune, EXIT_FAILURE, "find and store the fastest settings for a device"},
    {"train", command_train, EXIT_FAILURE, "train a text classifier, and print its digest"},
    {"predict", command_predict, EXIT_FAILURE, "label new texts with a trained model"},
    {"completion", command_completion, EXIT_FAILURE, "print the completion script for bash or zsh"},
    {"help", command_help, EXIT_FAILURE, "describe a command and its options"},
};

// src/cli/completion reads this layout.
static void print_usage(FILE *stream) {
    fputs("usage: samebits COMMAND [OPTIONS]\n\n"
          "Training that gives the same bits on every OpenCL device.\n\n"
          "commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-12s%s\n", commands[i].name, commands[i].summary);
    fputs("\noptions:\n"
          "  -h, --help  show this help message and exit\n"
          "  --version   show the versions of samebits and of its numerics\n"
          "\nexample:\n"
          "  samebits run --trace gpu.trace train.py    # record a run on one machine\n"
          "  samebits run --expect gpu.trace train.py   # check it on another\n"
          "  samebits help run\n",
          stream);
}

// Returns the first of the words that names a Python script or a notebook, or NULL.
static const char *find_script(char **words) {
    for (; *words; words++)
        if (ends_with(*words, ".py") || ends_with(*words, ".ipynb"))
            return *words;
    return NULL;
}

static void report_unknown_command(char **argv) {
    buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        buffer_printf(&known, "%s|", commands[i].name);
    buffer_printf(&known, "--version");
    char *hint = suggestion(argv[0], known.bytes);
    const char *script = find_script(argv);
    if (script && (script == argv[0] || !*hint))
        note("there is no command \"%s\"; to run a program, use samebits run %s", argv[0], script);
    else
        note("there is no command \"%s\"%s", argv[0], *hint ? hint : "; see samebits help");
    free(hint);
    buffer_free(&known);
}

static int dispatch(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            const command_function run = commands[i].run;
            out_of_memory_status = commands[i].failure_status;
            // Python, and the program that `run` starts, must inherit an unchanged environment.
            if (run != command_run && run != command_in_python) {
                pin_driver_threads();
                compile_each_kernel_once();
            }
            return run(argc, argv);
        }
    }
    if (strcmp(argv[0], "__complete") == 0)
        return print_candidates(dispatch, argc - 1, argv + 1);
    if (strcmp(argv[0], "--version") == 0) {
        printf("samebits %s, numerics version %d\n", sb_version(), sb_numerics_version());
    } else if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
        print_usage(stdout);
    } else {
        report_unknown_command(argv);
        return EXIT_USAGE;
    }
    return 0;
}

static int command_help(int argc, char **argv) {
    if (argc == 1) {
        print_usage(stdout);
        return 0;
    }
    const char *name = NULL;
    const command_line line = {
        .usage = "help COMMAND",
        .description = "Describes a command and its options. Without one, it lists the commands.",
        .example = "help run",
        .operands = &name,
        .operand_count = 1};
    const int status = parse_command_line(&line, argc, argv);
    char option_name[] = "--help";
    return status == KEEP_GOING ? dispatch(2, (char *[]){(char *)name, option_name, NULL}) : status;
}

// A file that took the number of a closed stream would get what is printed to that stream. Writing
// to a standard output that was closed still fails.
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY) < 0)
            exit(EXIT_FAILURE);
}

// Without memory, Jansson would leave out a member, or call a valid file invalid.
static void *allocate_for_json(size_t size) {
    return allocate(size, 1);
}

int main(int argc, char **argv) {
    occupy_closed_streams();
    json_set_alloc_funcs(allocate_for_json, free);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    // The Python package starts its status line in this way.
    if (strcmp(argv[1], "__status-line") == 0)
        return serve_status_line();
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        note("cannot write to standard output");
        // For verify and diff, a status of 1 would say that something differs.
        if (strcmp(argv[1], "verify") == 0 || strcmp(argv[1], "diff") == 0)
            return EXIT_COULD_NOT_RUN;
        return status > SIGNALLED ? status : EXIT_FAILURE;
    }
    return status;
}
