// While the status line shows, the terminal scrolls only the rows above it. So other processes can
// print what they like, progress bars included, and need not know of it.
//
// That state of the terminal must be undone however the work ends, even by a crash or SIGKILL,
// which is why a separate process draws. It also lets all processes of a job share one line.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for struct ucred
#include "common/status_line.h"

#include "common/clock.h"
#include "runtime/progress.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum { OWNER = STDIN_FILENO, TERMINAL = STDERR_FILENO, USUAL_FILE_LIMIT = 1024 };
enum { REDRAW_MILLISECONDS = 100, FEWEST_ROWS = 4, FEWEST_COLUMNS = 10, MAX_LINE = 320 };
#define QUICK_SECONDS 1.0 // Work that takes less is never shown.
// A shorter pause, as between two kernels, does not end the work. Once the work is shown, the pause
// may be longer, so that the line does not flicker.
#define PAUSE_SECONDS 1.0
#define PAUSE_SECONDS_WHILE_SHOWN 2.5

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define SCROLL_ALL_ROWS "\033[r"
#define SCROLL_ROWS_UP_TO "\033[1;%dr"
#define GO_TO_ROW "\033[%d;1H"
#define GO_TO_NEXT_ROW "\033[B\r"
#define ERASE_ROW "\033[2K"
#define ERASE_TO_END_OF_SCREEN "\033[J"
#define PLAIN "\033[m"
#define INVERSE "\033[0;7m"
// This moves down and up again in the same column, which scrolls if the cursor is in the last row.
#define MAKE_ROOM_BELOW_CURSOR "\033D\033[A"

// This is the state of one topic. It follows one process at a time, so that ranks do not alternate.
typedef struct activity {
    pid_t reporter; // 0 if there is no such work
    bool is_paused;
    double started, last_report;
    char text[SB_MAX_PROGRESS_TEXT + 1];
} activity;

typedef struct status_line {
    pid_t job; // the owner's process group
    activity activities[SB_TOPIC_COUNT];
    char shown[MAX_LINE]; // empty while the terminal is in its usual state
    struct winsize size;  // of the terminal when that was drawn
} status_line;

// ---- The terminal. Each change is a single write, which no other output can interrupt. ----

static struct winsize terminal_size(void) {
    struct winsize size = {0};
    ioctl(TERMINAL, TIOCGWINSZ, &size);
    return size;
}

static bool was_resized(const status_line *line) {
    const struct winsize size = terminal_size();
    return size.ws_row != line->size.ws_row || size.ws_col != line->size.ws_col;
}

static void hide(status_line *line) {
    if (!*line->shown)
        return;
    // A terminal moves its rows when it is resized, but the line is still below the cursor.
    if (was_resized(line))
        dprintf(TERMINAL,
                SAVE_CURSOR SCROLL_ALL_ROWS RESTORE_CURSOR MAKE_ROOM_BELOW_CURSOR SAVE_CURSOR
                    GO_TO_NEXT_ROW PLAIN ERASE_TO_END_OF_SCREEN RESTORE_CURSOR);
    else
        dprintf(TERMINAL, SAVE_CURSOR SCROLL_ALL_ROWS GO_TO_ROW PLAIN ERASE_ROW RESTORE_CURSOR,
                line->size.ws_row);
    *line->shown = 0;
}

// A pager, an editor or a prompt turns the editing of lines off, and may use every row.
static bool may_draw(const status_line *line) {
    struct termios modes;
    return tcgetpgrp(TERMINAL) == line->job && tcgetattr(TERMINAL, &modes) == 0 &&
           (modes.c_lflag & ICANON) && line->size.ws_row >= FEWEST_ROWS &&
           line->size.ws_col >= FEWEST_COLUMNS;
}

static void show(status_line *line, const char *text) {
    if (was_resized(line)) {
        hide(line);
        line->size = terminal_size();
    }
    if (!*text || !may_draw(line)) {
        hide(line);
    } else if (strcmp(text, line->shown) != 0) {
        // The last column stays empty, since some terminals wrap as soon as it is written.
        dprintf(TERMINAL,
                "%s" SAVE_CURSOR SCROLL_ROWS_UP_TO GO_TO_ROW PLAIN ERASE_ROW INVERSE
                "%.*s" PLAIN RESTORE_CURSOR,
                *line->shown ? "" : MAKE_ROOM_BELOW_CURSOR, line->size.ws_row - 1,
                line->size.ws_row, line->size.ws_col - 1, text);
        snprintf(line->shown, sizeof line->shown, "%s", text);
    }
}

// ---- The reports. ----

// A pause counts once the work goes on, as PoCL finishes compiling a kernel at its first launch.
static bool is_long(const activity *work, double now) {
    return (work->is_paused ? work->last_report : now) - work->started >= QUICK_SECONDS;
}

static void take_report(activity *work, pid_t reporter, const char *text) {
    const double now = seconds_now();
    if (!work->reporter && *text)
        *work = (activity){.reporter = reporter, .started = now};
    if (work->reporter != reporter || (work->is_paused && !*text))
        return;
    work->last_report = now;
    work->is_paused = !*text;
    if (*text)
        snprintf(work->text, sizeof work->text, "%s", text);
    // Printable ASCII cannot steer the terminal, and takes one column for each byte.
    for (char *c = work->text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
}

// Any user can reach an abstract socket, so the kernel is asked who sent each report.
static void receive_reports(status_line *line, int receiver) {
    for (;;) {
        char report[1 + SB_MAX_PROGRESS_TEXT + 1] = "";
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))] = "";
        struct msghdr message = {.msg_iov = &(struct iovec){report, sizeof report - 1},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        if (recvmsg(receiver, &message, MSG_DONTWAIT) < 0)
            return;
        struct ucred sender;
        memcpy(&sender, CMSG_DATA((struct cmsghdr *)control), sizeof sender);
        const unsigned char topic = (unsigned char)report[0];
        if (sender.pid > 0 && sender.uid == getuid() && topic < SB_TOPIC_COUNT)
            take_report(&line->activities[topic], sender.pid, report + 1);
    }
}

static bool has_ended(const activity *work, double now) {
    const double longest_pause = is_long(work, now) ? PAUSE_SECONDS_WHILE_SHOWN : PAUSE_SECONDS;
    return (work->is_paused && now - work->last_report > longest_pause) ||
           kill(work->reporter, 0) != 0;
}

// Returns whether any work goes on, even if it is too young to be shown.
static bool redraw(status_line *line, double now) {
    char text[MAX_LINE] = "";
    size_t length = 0;
    bool is_working = false;
    for (activity *work = line->activities; work < line->activities + SB_TOPIC_COUNT; work++) {
        if (work->reporter && has_ended(work, now))
            work->reporter = 0;
        is_working |= work->reporter != 0;
        if (!work->reporter || !is_long(work, now))
            continue;
        if (length == 0)
            snprintf(text, sizeof text, "samebits (%d s): %s", (int)(now - work->started),
                     work->text);
        else
            snprintf(text + length, sizeof text - length, ", %s", work->text);
        length = strlen(text);
    }
    show(line, text);
    return is_working;
}

// Work that still goes on comes back when it has been long once more.
static void clear(status_line *line) {
    for (activity *work = line->activities; work < line->activities + SB_TOPIC_COUNT; work++) {
        work->reporter = work->is_paused ? 0 : work->reporter;
        work->started = seconds_now();
    }
    hide(line);
}

// Without work, it sleeps until a report comes.
static void serve(status_line *line, int receiver) {
    double last_drawn = 0;
    for (bool is_working = false;;) {
        struct pollfd sockets[] = {{.fd = OWNER, .events = POLLIN},
                                   {.fd = receiver, .events = POLLIN}};
        poll(sockets, 2, is_working ? REDRAW_MILLISECONDS : -1);
        receive_reports(line, receiver);
        if (sockets[0].revents) {
            clear(line);
            char request = 0;
            if (read(OWNER, &request, 1) != 1 || write(OWNER, &request, 1) != 1)
                return;
        }
        const double now = seconds_now();
        if (!is_working || now - last_drawn >= REDRAW_MILLISECONDS * 1e-3) {
            is_working = redraw(line, now);
            last_drawn = now;
        }
    }
}

// ---- The start. ----

static bool variable_is(const char *name, const char *value) {
    const char *given = getenv(name);
    return strcmp(given ? given : "", value) == 0;
}

// Some CI services give their jobs a terminal, whose output goes into a log. So does a notebook's
// `!command`, for which IPython's kernel sets TERM to xterm-color and PAGER to cat.
static bool is_fit_terminal(void) {
    const bool is_log = !variable_is("CI", "") ||
                        (variable_is("TERM", "xterm-color") && variable_is("PAGER", "cat"));
    const bool is_dumb = variable_is("TERM", "") || variable_is("TERM", "dumb");
    return !is_log && !is_dumb && !variable_is(SB_PROGRESS_VARIABLE, "off") &&
           tcgetpgrp(TERMINAL) > 0;
}

// Whoever reads the owner's pipes waits until all copies of them are closed.
static void close_inherited_files(void) {
    close(STDOUT_FILENO);
    for (int file = TERMINAL + 1; file < USUAL_FILE_LIMIT; file++)
        close(file);
}

int serve_status_line(void) {
    // Only the owner's end may end this process, and a write from the background must not stop it.
    sigset_t every_signal;
    sigfillset(&every_signal);
    sigprocmask(SIG_SETMASK, &every_signal, NULL);
    close_inherited_files();
    struct stat terminal;
    if (!is_fit_terminal() || fstat(TERMINAL, &terminal) != 0)
        return EXIT_FAILURE;

    // Commands that a script starts side by side get the same name, and share the first one's line.
    status_line line = {.job = getpgrp()};
    char name[80];
    snprintf(name, sizeof name, SB_PROGRESS_PREFIX "%lx-%lx-%d", (unsigned long)terminal.st_dev,
             (unsigned long)terminal.st_rdev, (int)line.job);
    struct sockaddr_un address;
    const socklen_t address_length = sb_progress_address(&address, name);
    const int receiver = socket(AF_UNIX, SOCK_DGRAM, 0);
    const bool is_first =
        setsockopt(receiver, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(receiver, (const struct sockaddr *)&address, address_length) == 0;
    if (write(OWNER, name, strlen(name)) < 0)
        return EXIT_FAILURE;

    // The owner keeps no child that it does not know of, and a signal to its job misses this one.
    if (is_first && fork() == 0) {
        setpgid(0, 0);
        serve(&line, receiver);
        _exit(EXIT_SUCCESS);
    }
    return EXIT_SUCCESS;
}
