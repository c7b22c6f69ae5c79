// Builds and prints the JSON that samebits devices and samebits verify share.
#include "cli/commands.h"
#include "common/text.h"

static const char *const type_names[] = {"cpu", "gpu", "other"};

json_t *json_text(const char *text) {
    char *copy = format_text("%s", text);
    for (char *c = copy; *c && !is_utf8(text); c++)
        if ((unsigned char)*c > 0x7f)
            *c = '?';
    json_t *string = checked(json_string(copy));
    free(copy);
    return string;
}

void print_json(const json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

json_t *describe_device(const sb_device_info *device, const sb_context *context) {
    json_t *object =
        checked(json_pack("{so so so ss si sI}", "name", json_text(device->name), "platform",
                          json_text(device->platform), "driver", json_text(device->driver), "type",
                          type_names[device->type], "compute_units", device->compute_units,
                          "memory_bytes", (json_int_t)device->memory_bytes));
    if (context)
        json_object_update_new(
            object,
            json_pack("{ss ss so}", "schedule", sb_schedule_name(sb_context_schedule(context)),
                      "arithmetic", sb_arithmetic_name(sb_context_arithmetic(context)),
                      "arithmetic_reason", json_text(sb_context_arithmetic_reason(context))));
    return object;
}
