// Logs what the host asks of the device, for bench/idle_gpu.py.
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The variable is read each time, so that a program can log a part of its run. Each line is
// appended in one write, so that several processes can share the file.
void log_request(log_entry entry) {
    const char *path = getenv("EMULATED_GPU_LOG");
    if (!path)
        return;
    FILE *file = fopen(path, "a");
    if (!file)
        fail("cannot open %s", path);
    fprintf(file, "%ld\t%s\t%zu\t%s\t%zu\n", (long)getpid(), entry.kind, entry.bytes,
            entry.kernel ? entry.kernel : "", entry.groups);
    if (fclose(file) != 0)
        fail("cannot write %s", path);
}
