// samebits devices lists and probes the OpenCL devices.
#include "cli/commands.h"

static const char *const type_names[] = {"cpu", "gpu", "other"};

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = copy_text(text, strlen(text));
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 0x7f)
            *c = '?';
    string = checked(json_string(ascii));
    free(ascii);
    return string;
}

void print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
}

json_t *describe_device(const sb_device_info *device, const sb_context *context) {
    json_t *object =
        checked(json_pack("{so so so ss si sI}", "name", json_text(device->name), "platform",
                          json_text(device->platform), "driver", json_text(device->driver), "type",
                          type_names[device->type], "compute_units", device->compute_units,
                          "memory_bytes", (json_int_t)device->memory_bytes));
    if (context) {
        json_object_set_new(object, "schedule",
                            json_text(sb_schedule_name(sb_context_schedule(context))));
        json_object_set_new(object, "arithmetic",
                            json_text(sb_arithmetic_name(sb_context_arithmetic(context))));
        json_object_set_new(object, "arithmetic_reason",
                            json_text(sb_context_arithmetic_reason(context)));
    }
    return object;
}

static void print_device(size_t index, const sb_device_info *device, const sb_context *context,
                         const char *error) {
    print_line(stdout, "%zu: %s%s", index, device->name, device->is_default ? " (default)" : "");
    print_line(stdout, "   %s, driver %s; %s with %d compute units and %.1f GiB", device->platform,
               device->driver, type_names[device->type], device->compute_units,
               (double)device->memory_bytes / (1 << 30));
    if (!context) {
        print_line(stdout, "   not usable: %s", error);
        return;
    }
    sb_arithmetic arithmetic = sb_context_arithmetic(context);
    print_line(stdout, "   %s schedule; %s arithmetic%s: %s",
               sb_schedule_name(sb_context_schedule(context)), sb_arithmetic_name(arithmetic),
               arithmetic == SB_ARITHMETIC_SOFT ? " (slow)" : "",
               sb_context_arithmetic_reason(context));
}

// The list only knows which device is tried first.
static void mark_the_one_that_opens(sb_device_info *devices, size_t count) {
    sb_context *context = NULL;
    if (count < 2 || sb_context_open(&context, "", NULL) != SB_OK)
        return;
    for (size_t i = 0; i < count; i++)
        devices[i].is_default = devices[i].id == sb_context_device(context)->id;
    sb_context_close(context);
}

int command_devices(int argc, char **argv) {
    bool as_json = false;
    const option options[] = {{"json", OPTION_FLAG, &as_json, NULL, NULL, "print a JSON array"}};
    const command_line line = {"devices [--json]",
                               "Lists the OpenCL devices. Each is probed, to show which kind of "
                               "arithmetic it gets and why.",
                               "devices", options, COUNT_OF(options)};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    size_t count = 0;
    sb_device_info *devices = list_devices(&count);
    if (!devices)
        return EXIT_COULD_NOT_RUN;
    mark_the_one_that_opens(devices, count);

    json_t *all = checked(json_array());
    size_t usable = 0;
    for (size_t i = 0; i < count; i++) {
        char selector[24];
        snprintf(selector, sizeof selector, "%zu", i);
        sb_context *context = NULL;
        sb_error error = {""};
        usable += sb_context_open(&context, selector, &error) == SB_OK;
        json_t *object =
            checked(json_pack("{sI sb}", "index", (json_int_t)i, "default", devices[i].is_default));
        json_object_update_new(object, describe_device(&devices[i], context));
        if (!context)
            json_object_set_new(object, "error", json_text(error.message));
        json_array_append_new(all, object);
        if (!as_json)
            print_device(i, &devices[i], context, error.message);
        sb_context_close(context);
    }
    if (as_json)
        print_json(all);
    else
        json_decref(all);
    free(devices);
    return usable ? 0 : EXIT_COULD_NOT_RUN;
}
