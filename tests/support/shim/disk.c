// Plays a full disk, and files that do not exist.
#include "shim.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
int fstatvfs(int file, struct statvfs *disk) {
    int result = NEXT(fstatvfs)(file, disk);
    if (getenv("SHIM_FULL_DISK"))
        disk->f_bfree = disk->f_bavail = 0;
    return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
int access(const char *path, int mode) {
    const char *pretended = getenv("SHIM_FILE");
    return pretended && strcmp(path, pretended) == 0 ? 0 : NEXT(access)(path, mode);
}
