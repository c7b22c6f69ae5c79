// Whole files. Functions that return false have printed the cause.
#pragma once

#include "common/messages.h"

#define MAX_FILE_BYTES ((size_t)4 << 30)

// "-" is standard input.
bool read_file(buffer *contents, const char *path);
// Map a regular file of any size, without a zero byte after it. They print nothing if they fail.
bool map_file(buffer *contents, const char *path);
bool map_stream(buffer *contents, FILE *stream);
void unmap(buffer *contents);
const char *display_name(const char *path);

// Leaves the old file or the whole new one, whenever the program or the machine stops.
bool write_file_atomically(const char *path, const buffer *contents);

// Makes the folder and its parents where they are missing, and checks that it is writable.
bool prepare_folder(const char *path);
bool file_exists(const char *path);
bool is_folder(const char *path);
// folder/name, to free.
char *path_in(const char *folder, const char *name);
