// Finds the user's cache folder, makes folders, and replaces files atomically.
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { SB_MAX_PATH = 4096 };

// Gives the path of the file `name` in the folder that `variable` names, or else in `usual_folder`
// under the user's cache. Returns false if there is no such folder.
bool sb_cache_path(char path[SB_MAX_PATH], const char *variable, const char *usual_folder,
                   const char *name);

// Makes the folders that lead to the path. Returns 0, or the errno of its first failure.
int sb_make_folders(const char *path);

typedef enum sb_file_kind {
    SB_USER_FILE,  // survives a power failure, and has the permissions that the umask allows
    SB_CACHE_FILE, // is not synced, as its reader checks it; only its owner may write to it
} sb_file_kind;

// Readers of `path` see the old file or the whole new one. The new one is written to a temporary
// file beside it, named PATH.UNIQUE.part, and then renamed. Neither step follows a symbolic link.
typedef struct sb_atomic_write {
    FILE *stream;
    const char *path;
    sb_file_kind kind;
    char temporary[SB_MAX_PATH + 64];
} sb_atomic_write;

// If these three return false, errno has the cause and no temporary file remains.
bool sb_atomic_write_begin(sb_atomic_write *file, const char *path, sb_file_kind kind);
// Closes the stream, and replaces the old file only if `is_complete`.
bool sb_atomic_write_end(sb_atomic_write *file, bool is_complete);
// Writes a whole cache file, and makes its folders.
bool sb_replace_file(const char *path, const void *bytes, size_t size);
