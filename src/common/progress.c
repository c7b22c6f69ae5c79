#include "common/progress.h"

#include "common/clock.h"
#include "common/status_line.h"
#include "runtime/progress.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS_BETWEEN_REPORTS 0.05

static int status_line = -1; // the socket of status_line.h, if this process has started one

// A signal handler may call this.
static void remove_status_line(void) {
    char request = 0;
    if (status_line >= 0 && send(status_line, &request, 1, MSG_NOSIGNAL) == 1)
        recv(status_line, &request, 1, 0);
}

// The line would also go after this process's death, but the shell's prompt might come first.
static void remove_status_line_and_die(int number) {
    remove_status_line();
    raise(number);
}

static void remove_status_line_at_ctrl_c(void) {
    struct sigaction before,
        action = {.sa_handler = remove_status_line_and_die, .sa_flags = (int)SA_RESETHAND};
    if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(SIGINT, &action, NULL);
}

void start_progress(void) {
    int ends[2];
    if (sb_progress_socket() || !isatty(STDERR_FILENO) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        dup2(ends[1], STDIN_FILENO);
        _exit(serve_status_line());
    }
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    char name[sizeof(struct sockaddr_un)] = "";
    if (recv(ends[0], name, sizeof name - 1, 0) <= 0) {
        close(ends[0]);
        return;
    }
    status_line = ends[0];
    setenv(SB_PROGRESS_VARIABLE, name, 1);
    atexit(remove_status_line);
    remove_status_line_at_ctrl_c();
}

void show_progress(const char *format, ...) {
    static double last_report;
    const double now = seconds_now();
    if (now - last_report < SECONDS_BETWEEN_REPORTS)
        return;
    last_report = now;
    char text[SB_MAX_PROGRESS_TEXT + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sb_report_progress(SB_TOPIC_TASK, text);
}

void clear_progress(void) {
    sb_report_progress(SB_TOPIC_TASK, "");
    remove_status_line();
}
