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
    print_line(stdout, "%s (driver %s) against %s (driver %s)", text_at(a, "name"),
               text_at(a, "driver"), text_at(b, "name"), text_at(b, "driver"));
    json_object_foreach (cases, name, digest) {
        const json_t *other = json_object_get(others, name);
        common += other != NULL;
        if (other && !json_equal(digest, other) && different++ == 0)
            print_line(stdout, "  first case that differs: %s, %s against %s", name,
                       text_at(cases, name), text_at(others, name));
    }
    printf("  %zu cases differ, %zu are equal, %zu are in one report only\n", different,
           common - different, json_object_size(cases) + json_object_size(others) - 2 * common);
    return different ? EXIT_DIFFERENT : common ? EXIT_EQUAL : EXIT_COULD_NOT_RUN;
}

static int compare(json_t *const reports[2]) {
    const json_t *first = json_object_get(reports[0], "devices"),
                 *second = json_object_get(reports[1], "devices");
    size_t outcomes[3] = {0};
    for (size_t i = 0; i < json_array_size(first); i++)
        for (size_t j = 0; j < json_array_size(second); j++)
            outcomes[compare_devices(json_array_get(first, i), json_array_get(second, j))]++;
    json_int_t numerics[2];
    for (int i = 0; i < 2; i++)
        numerics[i] = json_integer_value(json_object_get(reports[i], "numerics_version"));
    if (numerics[0] != numerics[1])
        printf("setting numerics: %lld against %lld\n", numerics[0], numerics[1]);
    if (outcomes[EXIT_DIFFERENT] || numerics[0] != numerics[1]) {
        printf("different\ncause: %s\n",
               numerics[0] != numerics[1]
                   ? "settings"
                   : "arithmetic; the problems in the reports say which device is wrong");
        return EXIT_DIFFERENT;
    }
    if (outcomes[EXIT_COULD_NOT_RUN]) {
        note("two of the devices have no case in common");
        return EXIT_COULD_NOT_RUN;
    }
    printf("equal\n");
    return EXIT_EQUAL;
}

int diff_reports(compared_file files[2]) {
    json_t *reports[2] = {parse_report(&files[0]), parse_report(&files[1])};
    int status = reports[0] && reports[1] ? compare(reports) : EXIT_COULD_NOT_RUN;
    json_decref(reports[0]);
    json_decref(reports[1]);
    return status;
}
