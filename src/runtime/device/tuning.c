// Reads and writes the tuning file of docs/reference/formats.md. A file is used only if it is, byte
// for byte, what this library would write for its values on this device and driver.
#include "io/files.h"
#include "kernels.h"
#include "runtime/device/context.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TEXT = 2048 };

#define FORMAT_LINE "samebits-tuning 2\n"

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

// Computes FNV-1a, which is enough against accidents and needs no other library.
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

// Returns the length of the lines before the values, which name the version and the device.
static size_t write_text(char text[MAX_TEXT], const sb_device_info *device,
                         const sb_stored_tuning *stored) {
    static const char *const classes[SB_SHAPE_CLASSES] = {"small", "medium", "large"};
    const sb_tuning *t = &stored->tuning;
    int head =
        snprintf(text, MAX_TEXT, FORMAT_LINE "platform %s\ndevice %s\ndriver %s\nkernels %s\n",
                 device->platform, device->name, device->driver, sb_programs_digest);
    int end = head + snprintf(text + head, (size_t)(MAX_TEXT - head),
                              "schedule %s\nlanes %d\ntile_rows %d\ngroup_size %d\ntile_depth %d\n",
                              t->schedule == SB_SCHEDULE_GPU ? "gpu" : "cpu", t->lanes,
                              t->tile_rows, t->group_size, t->tile_depth);
    for (int i = 0; i < SB_SHAPE_CLASSES; i++) {
        const sb_tile *tile = &stored->tiles[i];
        end += snprintf(text + end, (size_t)(MAX_TEXT - end), "%s_tile %d %d %d\n", classes[i],
                        tile->item_edge, tile->group_size, tile->depth);
    }
    snprintf(text + end, (size_t)(MAX_TEXT - end), "checksum %08x\n", checksum(text));
    return (size_t)head;
}

// Leaves zero what the text lacks. The caller finds other damage by writing the values again.
static sb_stored_tuning read_values(const char *text) {
    sb_stored_tuning stored = {0};
    sb_tuning *t = &stored.tuning;
    t->schedule = strstr(text, "\nschedule gpu") ? SB_SCHEDULE_GPU : SB_SCHEDULE_CPU;
    if ((text = strstr(text, "\nlanes ")))
        sscanf(text, " lanes %3d tile_rows %3d group_size %3d tile_depth %3d", &t->lanes,
               &t->tile_rows, &t->group_size, &t->tile_depth);
    for (int i = 0; text && i < SB_SHAPE_CLASSES && (text = strstr(text + 1, "_tile ")); i++)
        sscanf(text, "_tile %3d %3d %3d", &stored.tiles[i].item_edge, &stored.tiles[i].group_size,
               &stored.tiles[i].depth);
    return stored;
}

static bool is_of_another_version(const char *text) {
    return strstr(text, "\nkernels ") && (strncmp(text, FORMAT_LINE, strlen(FORMAT_LINE)) != 0 ||
                                          !strstr(text, sb_programs_digest));
}

const char *sb_tuning_parse(sb_stored_tuning *stored, const char *text, size_t length,
                            const sb_device_info *device) {
    const sb_stored_tuning parsed = read_values(text);
    bool is_valid = !sb_tuning_error(&parsed.tuning);
    for (int i = 0; i < SB_SHAPE_CLASSES; i++)
        is_valid = is_valid && !sb_tile_error(&parsed.tiles[i]);
    char expected[MAX_TEXT];
    const size_t head = write_text(expected, device, &parsed);
    if (is_valid && length == strlen(expected) && strcmp(text, expected) == 0)
        *stored = parsed;
    else if (!is_of_another_version(text))
        return is_valid && strncmp(text, expected, head) != 0 ? "is for another driver"
                                                              : "is damaged";
    return NULL;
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
    const char *problem = length < 0
                              ? "cannot be read"
                              : sb_tuning_parse(stored, text, (size_t)length, &context->device);
    if (problem)
        sb_context_warn(context, "the tuning file %s %s, and is ignored; samebits tune replaces it",
                        path, problem);
}

sb_status sb_tuning_store(sb_context *context, const sb_stored_tuning *stored) {
    char path[SB_MAX_PATH], text[MAX_TEXT];
    write_text(text, &context->device, stored);
    if (!find_path(path, &context->device))
        return sb_context_fail(context, SB_ERROR_FILE,
                               "there is no folder for the file; set SAMEBITS_TUNING");
    if (!sb_replace_file(path, text, strlen(text)))
        return sb_context_fail(context, SB_ERROR_FILE, "cannot write %s: %s", path,
                               strerror(errno));
    return SB_OK;
}
