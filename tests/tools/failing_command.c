// Linked into the command. FAIL_CALL fails the call of that number. CALL_LOG names a file that gets
// a line for each call, which is the same for calls that are made from the same stack.
#include "failing_calls.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *call_log;

static void log_stack(void) {
    void *frames[64];
    for (int i = backtrace(frames, sizeof frames / sizeof *frames); i > 0; i--)
        fprintf(call_log, "%p ", frames[i - 1]);
    fputc('\n', call_log);
}

__attribute__((constructor)) static void read_settings(void) {
    const char *number = getenv("FAIL_CALL"), *path = getenv("CALL_LOG");
    calls_left = number ? strtol(number, NULL, 10) : -1;
    call_log = path ? fopen(path, "w") : NULL;
    on_each_call = call_log ? log_stack : NULL;
}
