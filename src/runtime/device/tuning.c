// The tuning file: docs/formats.md. A file counts only if it is, byte for byte, what this library
// would write for its values on this device and driver.
#include "io/files.h"
#include "kernels.h"
#include "runtime/call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_TEXT = 2048 };

// The kernels of version 0.1.0. The five values mean today what they meant then, so its files
// count.
static const char released_kernels[] =
    "7e7abdc88c30c04e18bb0c12687842487b6ecaec1a56846469b7c509ad1b82c3";

static bool is_one_of(int value, int a, int b, int c, int d) {
    return value == a || value == b || value == c || value == d;
}

const char *sb_tuning_error(const sb_tuning *t) {
    if ((unsigned)t->schedule > SB_SCHEDULE_GPU)
        return "the schedule is unknown";
    if (!is_one_of(t->lanes, 1, 4, 8, 16))
        return "lanes must be 1, 4, 8 or 16";
    if (!is_one_of(t->tile_rows, 4, 6, 8, 12))
        return "tile_rows must be 4, 6, 8 or 12";
    if (t->group_size != 1 && !is_one_of(t->group_size, 4, 16, 64, 256))
        return "group_size must be 1, 4, 16, 64 or 256";
    return is_one_of(t->tile_depth, 8, 16, 32, 32) ? NULL : "tile_depth must be 8, 16 or 32";
}

const char *sb_tile_error(const sb_tile *t) {
    if (t->item_edge != 4 && t->item_edge != 8)
        return "item_edge must be 4 or 8";
    if (!is_one_of(t->group_size, 64, 128, 256, 256))
        return "group_size must be 64, 128 or 256";
    return is_one_of(t->depth, 8, 16, 32, 32) ? NULL : "depth must be 8, 16 or 32";
}

// FNV-1a, against accidents; the library depends on nothing that has a hash.
static uint32_t checksum(const char *text) {
    uint32_t sum = 2166136261U;
    for (; *text; text++)
        sum = (sum ^ (unsigned char)*text) * 16777619U;
    return sum;
}

static bool find_path(char path[SB_MAX_PATH], const sb_device_info *device) {
    char name[32];
    snprintf(name, sizeof name, "%08x%08x.tuning", checksum(device->platform),
             checksum(device->name));
    return sb_cache_path(path, "SAMEBITS_TUNING", "samebits", name);
}

static const char *const tile_keys[SB_SHAPE_CLASSES] = {"\nsmall_tile ", "\nmedium_tile ",
                                                        "\nlarge_tile "};

// Returns the length of what comes before the values. Version 2 has the tiles, and a file without
// any is still version 1.
static size_t write_text(char text[MAX_TEXT], const sb_device_info *device, const char *kernels,
                         const sb_stored_tuning *stored) {
    const sb_tuning *t = &stored->tuning;
    bool has_tiles = stored->tiles[0].item_edge != 0;
    int head = snprintf(text, MAX_TEXT,
                        "samebits-tuning %d\nplatform %s\ndevice %s\ndriver %s\nkernels %s\n",
                        has_tiles ? 2 : 1, device->platform, device->name, device->driver, kernels);
    int end = head + snprintf(text + head, (size_t)(MAX_TEXT - head),
                              "schedule %s\nlanes %d\ntile_rows %d\ngroup_size %d\ntile_depth %d\n",
                              sb_schedule_name(t->schedule), t->lanes, t->tile_rows, t->group_size,
                              t->tile_depth);
    for (int i = 0; has_tiles && i < SB_SHAPE_CLASSES; i++) {
        const sb_tile *tile = &stored->tiles[i];
        end += snprintf(text + end, (size_t)(MAX_TEXT - end), "%s%d %d %d\n", tile_keys[i] + 1,
                        tile->item_edge, tile->group_size, tile->depth);
    }
    snprintf(text + end, (size_t)(MAX_TEXT - end), "checksum %08x\n", checksum(text));
    return (size_t)head;
}

// Of the numbers after the key, the one at that place; or 0.
static int value_after(const char *text, const char *key, int place) {
    char *rest = strstr(text, key);
    rest = rest ? rest + strlen(key) : NULL;
    long value = 0;
    for (int i = 0; rest && i <= place; i++)
        value = strtol(rest, &rest, 10);
    return value > 0 && value < 1000 ? (int)value : 0;
}

const char *sb_tuning_parse(sb_stored_tuning *stored, const char *text, size_t length,
                            const sb_device_info *device) {
    sb_stored_tuning read = {
        {strstr(text, "\nschedule gpu") ? SB_SCHEDULE_GPU : SB_SCHEDULE_CPU,
         value_after(text, "\nlanes ", 0), value_after(text, "\ntile_rows ", 0),
         value_after(text, "\ngroup_size ", 0), value_after(text, "\ntile_depth ", 0)}};
    bool is_sound = !sb_tuning_error(&read.tuning);
    for (int i = 0; i < SB_SHAPE_CLASSES && strstr(text, tile_keys[0]); i++) {
        read.tiles[i] =
            (sb_tile){value_after(text, tile_keys[i], 0), value_after(text, tile_keys[i], 1),
                      value_after(text, tile_keys[i], 2)};
        is_sound = is_sound && !sb_tile_error(&read.tiles[i]);
    }
    char wanted[MAX_TEXT];
    const char *kernels = strstr(text, released_kernels) ? released_kernels : sb_programs_digest;
    size_t head = write_text(wanted, device, kernels, &read);
    if (is_sound && length == strlen(wanted) && strcmp(text, wanted) == 0) {
        *stored = read;
        return NULL;
    }
    return is_sound && strncmp(text, wanted, head) != 0
               ? "is for another driver or version of samebits"
               : "is damaged";
}

void sb_tuning_load(sb_context *context, sb_stored_tuning *stored) {
    char path[SB_MAX_PATH], text[MAX_TEXT];
    if (!find_path(path, &context->device))
        return;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && access(path, F_OK) != 0)
        return;
    ssize_t length = file < 0 ? -1 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    text[length < 0 ? 0 : length] = 0;
    const char *flaw = length < 0 ? "cannot be read"
                                  : sb_tuning_parse(stored, text, (size_t)length, &context->device);
    if (flaw)
        sb_context_warn(context, "the tuning file %s %s, and is ignored; samebits tune replaces it",
                        path, flaw);
}

sb_status sb_context_save_tuning(sb_context *context) {
    sb_call call = sb_call_begin(context, "sb_context_save_tuning");
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    char path[SB_MAX_PATH], text[MAX_TEXT];
    sb_stored_tuning stored = {sb_context_tuning(context)};
    if (context->target.gpu)
        memcpy(stored.tiles, context->target.tiles, sizeof stored.tiles);
    write_text(text, &context->device, sb_programs_digest, &stored);
    if (!find_path(path, &context->device))
        sb_call_fail(&call, SB_ERROR_FILE, "there is no folder for the file; set SAMEBITS_TUNING");
    else if (!sb_replace_file(path, text, strlen(text)))
        sb_call_fail(&call, SB_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
    return sb_call_end(&call);
}
