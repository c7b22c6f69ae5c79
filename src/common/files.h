// Reads, maps and writes whole files.
#pragma once

#include "common/messages.h"

// The path "-" is standard input, and display_name calls it that.
bool read_file(buffer *contents, const char *path);
const char *display_name(const char *path);

// These two map a regular file of any size, with no zero byte after it. They fail silently.
bool map_file(buffer *contents, const char *path);
bool map_stream(buffer *contents, FILE *stream);
void unmap(buffer *contents);

// Leaves the old file or the whole new one, whenever the program or the machine stops.
bool write_file(const char *folder, const char *name, const buffer *contents);

// Returns folder/name, which the caller frees.
char *path_in(const char *folder, const char *name);
