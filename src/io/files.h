// The files that the library keeps for a user: tunings and compiled kernels.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SB_MAX_PATH = 4096 };

// The path of the file `name` in the folder that `variable` gives, or else in `usual_folder` under
// the user's cache. False if there is no such place.
bool sb_cache_path(char path[SB_MAX_PATH], const char *variable, const char *usual_folder,
                   const char *name);

// Makes the folders that lead to the path, as far as it can.
void sb_make_folders(const char *path);

// Readers see the old file or the new one, and never a part. On failure, errno has the cause.
bool sb_replace_file(const char *path, const void *bytes, size_t size);
