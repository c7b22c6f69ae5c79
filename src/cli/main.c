#include "cli/commands.h"

#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"train", command_train, "train a text classifier, and print its digest"},
    {"predict", command_predict, "label new texts with a trained model"},
    {"devices", command_devices, "list the OpenCL devices, and the arithmetic that each gets"},
    {"verify", command_verify, "check a device against the built-in golden digests"},
    {"tune", command_tune, "find and store the fastest schedule for a device"},
    {"diff", command_diff, "find the first difference between two traces, reports or tensor files"},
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
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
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

int main(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    pin_driver_threads();
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        note("cannot write to standard output");
        return EXIT_COULD_NOT_RUN;
    }
    return status;
}
