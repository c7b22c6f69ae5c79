// samebits devices lists and probes the OpenCL devices.
#include "cli/commands.h"
#include "common/progress.h"

static void print_device(size_t index, const sb_device_info *device, const json_t *about) {
    const char *arithmetic = text_member(about, "arithmetic");
    print_line(stdout, "%zu: %s%s", index, device->name, device->is_default ? " (default)" : "");
    print_line(stdout, "   %s, driver %s; %s with %d compute units and %.1f GiB", device->platform,
               device->driver, text_member(about, "type"), device->compute_units,
               (double)device->memory_bytes / (1 << 30));
    if (!arithmetic)
        print_line(stdout, "   not usable: %s", text_member(about, "error"));
    else
        print_line(stdout, "   %s schedule; %s arithmetic%s: %s", text_member(about, "schedule"),
                   arithmetic,
                   strcmp(arithmetic, sb_arithmetic_name(SB_ARITHMETIC_SOFT)) == 0 ? " (slow)" : "",
                   text_member(about, "arithmetic_reason"));
}

// The list only knows which device is tried first, and that one may fail to open.
static void mark_default_device(sb_device_info *devices, size_t count) {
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
    const command_line line = {.usage = "devices [--json]",
                               .description = "Lists the OpenCL devices. Each is probed, to show "
                                              "which kind of arithmetic it gets and why.",
                               .example = "devices",
                               OPTIONS(options)};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    start_progress();
    size_t count = 0;
    sb_device_info *devices = list_devices(&count);
    if (!devices)
        return EXIT_COULD_NOT_RUN;
    mark_default_device(devices, count);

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
            print_device(i, &devices[i], object);
        sb_context_close(context);
    }
    if (as_json)
        print_json(all);
    json_decref(all);
    free(devices);
    return usable ? 0 : EXIT_COULD_NOT_RUN;
}
