// Makes sure that PoCL has a folder to compile in. Where it cannot write there, it offers no
// device, fails a build without a reason, or aborts the process.
#include "io/files.h"
#include "runtime/device/device.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// The files of one kernel take up to about a tenth of this.
enum { ROOM_NEEDED = 8 << 20 };

// Returns 0, or the errno that would stop a compilation in the folder. Its name ends with a slash.
static int try_writing(const char *folder) {
    char path[SB_MAX_PATH + 32];
    snprintf(path, sizeof path, "%ssamebits-XXXXXX", folder);
    sb_make_folders(path);
    int file = mkstemp(path);
    if (file < 0)
        return errno;
    struct statvfs disk;
    int error_number = write(file, "", 1) == 1 ? 0 : errno;
    if (error_number == 0 && fstatvfs(file, &disk) == 0 && disk.f_blocks > 0 &&
        (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize < ROOM_NEEDED)
        error_number = ENOSPC;
    close(file);
    unlink(path);
    return error_number;
}

static void find_cache(char folder[SB_MAX_PATH]) {
    if (!sb_cache_path(folder, "POCL_CACHE_DIR", "pocl/kcache", ""))
        snprintf(folder, SB_MAX_PATH, "/tmp/pocl/kcache/");
}

sb_status sb_check_pocl_cache(sb_error *error) {
    char folder[SB_MAX_PATH];
    find_cache(folder);
    int error_number = try_writing(folder);
    return error_number == 0 ? SB_OK
                             : sb_error_set(error, SB_ERROR_FILE,
                                            "PoCL cannot write to its kernel cache %.600s: %s. Set "
                                            "POCL_CACHE_DIR to a folder that it can write to",
                                            folder, strerror(error_number));
}

// PoCL does not tell what its cache holds. An empty file in there notes each program, so the notes
// go when the cache is deleted.
bool sb_is_new_to_pocl(uint64_t program_hash) {
    char folder[SB_MAX_PATH], path[SB_MAX_PATH + 32];
    find_cache(folder);
    snprintf(path, sizeof path, "%ssamebits/%016" PRIx64, folder, program_hash);
    sb_make_folders(path);
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0)
        close(file);
    return file >= 0;
}

// PoCL runs the code that it finds in its cache, so the folder must be this user's alone.
void sb_offer_pocl_a_cache(void) {
    char folder[SB_MAX_PATH];
    if (getenv("POCL_CACHE_DIR") ||
        (sb_cache_path(folder, "POCL_CACHE_DIR", "pocl/kcache", "") && try_writing(folder) == 0))
        return;
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/samebits-pocl-%u",
             temporary && *temporary ? temporary : "/tmp", (unsigned)geteuid());
    mkdir(folder, S_IRWXU);
    struct stat info;
    if (lstat(folder, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
        (info.st_mode & (S_IWGRP | S_IWOTH)) == 0)
        setenv("POCL_CACHE_DIR", folder, 0);
}
