// Hands commands over to the Python package. The interpreter is SAMEBITS_PYTHON, or else python3.
#include "cli/commands.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// The working folder comes off the path, so that none of its files is imported.
static const char start[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try: from samebits._run.commands import main\n"
    "except Exception as error:\n"
    "    print(f'samebits: this needs the Python package in {sys.executable}: {error}. '\n"
    "          'Install it with pip, or name another Python in SAMEBITS_PYTHON', file=sys.stderr)\n"
    "    sys.exit(2)\n"
    "main()\n";

// Replaces this process with Python, and returns only if that fails.
static int exec_python(const char *const *arguments) {
    const char *chosen = getenv("SAMEBITS_PYTHON");
    const char *const first[] = {chosen && *chosen ? chosen : "python3", "-c", start};
    buffer words = {0};
    buffer_append(&words, (const void *)first, sizeof first);
    for (; *arguments; arguments++)
        buffer_append(&words, (const void *)arguments, sizeof *arguments);
    buffer_append(&words, NULL, sizeof *arguments);
    execvp(first[0], ITEMS(words, char *));
    note("this needs Python, and %s cannot be run: %s", first[0], strerror(errno));
    buffer_free(&words);
    return EXIT_COULD_NOT_RUN;
}

int run_in_python(FILE *output, const char *const *arguments) {
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        dup2(fileno(output), STDOUT_FILENO);
        _exit(exec_python(arguments));
    }
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status))
        return WEXITSTATUS(status);
    note("Python could not be started, or was killed");
    return EXIT_COULD_NOT_RUN;
}

int command_in_python(int argc, char **argv) {
    (void)argc;
    return exec_python((const char *const *)argv);
}

// The launcher waits for these signals, so they are blocked before any of its threads exists.
int command_run(int argc, char **argv) {
    static const int awaited[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return command_in_python(argc, argv);
}
