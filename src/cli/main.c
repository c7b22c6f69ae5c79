// The samebits program finds the subcommand, and makes sure that its output was written.
#include "cli/commands.h"
#include "common/status_line.h"

#include <fcntl.h>
#include <unistd.h>

enum { SIGNALLED = 128 }; // A status above this reports a signal.

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    int failure_status;
    const char *summary;
} commands[] = {
    {"run", command_run, EXIT_COULD_NOT_RUN,
     "run a PyTorch or spaCy program with the same bits everywhere"},
    {"train", command_train, EXIT_FAILURE, "train a text classifier, and print its digest"},
    {"predict", command_predict, EXIT_FAILURE, "label new texts with a trained model"},
    {"devices", command_devices, EXIT_COULD_NOT_RUN,
     "list the OpenCL devices, and the arithmetic that each gets"},
    {"verify", command_verify, EXIT_COULD_NOT_RUN,
     "check a device against the built-in golden digests"},
    {"tune", command_tune, EXIT_FAILURE, "find and store the fastest schedule for a device"},
    {"diff", command_diff, EXIT_COULD_NOT_RUN,
     "find the first difference between two traces, reports, tensor files or folders"},
};

static void print_usage(FILE *stream) {
    fprintf(stream, "usage: samebits COMMAND [OPTIONS]\n\nTraining that gives the same bits on "
                    "every OpenCL device.\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fprintf(
        stream,
        "\nsamebits COMMAND --help describes a command; samebits --version gives the versions.\n");
}

static int dispatch(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            out_of_memory_status = commands[i].failure_status;
            // Python, and the program that `run` starts, must inherit an unchanged environment.
            if (commands[i].run != command_run && commands[i].run != command_in_python) {
                pin_driver_threads();
                compile_each_kernel_once();
            }
            return commands[i].run(argc, argv);
        }
    }
    if (strcmp(argv[0], "--version") == 0) {
        printf("samebits %s, numerics version %d\n", sb_version(), sb_numerics_version());
    } else if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
               strcmp(argv[0], "help") == 0) {
        print_usage(stdout);
    } else {
        note("there is no command \"%s\"; see samebits --help", argv[0]);
        return EXIT_USAGE;
    }
    return 0;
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
