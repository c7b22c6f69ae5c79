// Compares verify reports: every device of one with every device of the other.
#include "cli/diff/diff.h"

static json_t *parse_report(const compared_file *file) {
    json_error_t error;
    json_t *report = json_loadb(file->contents.bytes, file->contents.size, JSON_REJECT_DUPLICATES,
                                &error),
           *devices = NULL;
    const char *format = "";
    int version = 0, numerics = 0;
    if (!report)
        note("%s, line %d: the JSON is truncated or not valid: %s", file->name, error.line,
             error.text);
    else if (json_unpack(report, "{ss si}", "format", &format, "format_version", &version) != 0 ||
             strcmp(format, VERIFY_FORMAT) != 0)
        note("%s is JSON, but not a report of samebits verify --json", file->name);
    else if (version != VERIFY_FORMAT_VERSION)
        note("%s is a report of format %d, and this samebits reads format %d", file->name, version,
             VERIFY_FORMAT_VERSION);
    else if (json_unpack(report, "{si so}", "numerics_version", &numerics, "devices", &devices) !=
                 0 ||
             json_array_size(devices) == 0)
        note("%s has no numerics version or no device", file->name);
    else
        return report;
    json_decref(report);
    return NULL;
}

static const char *text_at(const json_t *object, const char *key) {
    return text_member(object, key) ? text_member(object, key) : "?";
}

static int compare_devices(const json_t *a, const json_t *b) {
    json_t *cases = json_object_get(a, "cases"), *others = json_object_get(b, "cases"),
           *digest = NULL;
    const char *name = NULL;
    size_t common = 0, different = 0;
    verdict_line("%s (driver %s) against %s (driver %s)", text_at(a, "name"), text_at(a, "driver"),
                 text_at(b, "name"), text_at(b, "driver"));
    json_object_foreach (cases, name, digest) {
        const json_t *other = json_object_get(others, name);
        common += other != NULL;
        if (!other || json_equal(digest, other))
            continue;
        if (different++ == 0)
            verdict_line("  first case that differs: %s, %s against %s", name, text_at(cases, name),
                         text_at(others, name));
        verdict_difference("case", name, shown_pair(text_at(cases, name), text_at(others, name)),
                           shown("%s against %s", text_at(a, "name"), text_at(b, "name")));
    }
    verdict_line("  %zu cases differ, %zu are equal, %zu are in one report only", different,
                 common - different,
                 json_object_size(cases) + json_object_size(others) - 2 * common);
    return different ? EXIT_DIFFERENT : common ? EXIT_EQUAL : EXIT_COULD_NOT_RUN;
}

// Returns whether the versions of the numerics differ.
static bool report_numerics(json_t *const reports[2]) {
    json_t *settings[2];
    for (int i = 0; i < 2; i++) {
        const json_int_t version =
            json_integer_value(json_object_get(reports[i], "numerics_version"));
        settings[i] = checked(json_pack("{so}", "numerics", shown("%lld", version)));
    }
    const size_t count =
        report_values((value_group){"settings", "setting", ""}, settings[0], settings[1]);
    json_decref(settings[0]);
    json_decref(settings[1]);
    return count > 0;
}

// Lists the first device of one report beside the first of the other, and so on.
static void report_devices(const json_t *first, const json_t *second) {
    static const char *const keys[] = {"name",     "platform",   "driver",
                                       "schedule", "arithmetic", "verdict"};
    for (size_t i = 0; i < json_array_size(first) || i < json_array_size(second); i++) {
        char *group = format_text("device %zu", i);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            verdict_setting(group, keys[k], text_member(json_array_get(first, i), keys[k]),
                            text_member(json_array_get(second, i), keys[k]));
        free(group);
    }
}

static int compare(json_t *const reports[2]) {
    const json_t *first = json_object_get(reports[0], "devices"),
                 *second = json_object_get(reports[1], "devices");
    size_t outcomes[3] = {0};
    for (size_t i = 0; i < json_array_size(first); i++)
        for (size_t j = 0; j < json_array_size(second); j++)
            outcomes[compare_devices(json_array_get(first, i), json_array_get(second, j))]++;
    const bool numerics_differ = report_numerics(reports);
    report_devices(first, second);
    if (outcomes[EXIT_DIFFERENT] || numerics_differ) {
        verdict_line("different");
        verdict_set("headline", shown("The reports differ"));
        if (numerics_differ)
            verdict_cause("settings", NULL);
        else
            verdict_cause("arithmetic", "the problems in the reports say which device is wrong");
        return EXIT_DIFFERENT;
    }
    if (outcomes[EXIT_COULD_NOT_RUN]) {
        note("two of the devices have no case in common");
        return EXIT_COULD_NOT_RUN;
    }
    verdict_line("equal");
    verdict_set("headline", shown("The reports are equal"));
    return EXIT_EQUAL;
}

int diff_reports(compared_file files[2]) {
    json_t *reports[2] = {parse_report(&files[0]), parse_report(&files[1])};
    int status = reports[0] && reports[1] ? compare(reports) : EXIT_COULD_NOT_RUN;
    json_decref(reports[0]);
    json_decref(reports[1]);
    return status;
}
