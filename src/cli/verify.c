// samebits verify checks devices against the golden digests. It builds the JSON report first, and
// prints the table from that.
#include "cli/commands.h"
#include "common/progress.h"
#include "common/suggestion.h"
#include "conformance/harness.h"

enum { PROBLEMS_SHOWN = 10 };

static const char *const verdict_names[] = {"equal", "different", "could not run"};

// These cases need few kernels, and still meet subnormals, special values, division, fused
// multiply-adds and the orders of sums.
static const char *const brief_cases[] = {"divide/70/option1/subnormal",
                                          "exp/9x67/special",
                                          "sum/3x75x1",
                                          "matmul/7x17x15",
                                          "softmax/2x77x1",
                                          "adam/3x37x2"};

typedef struct verify_options {
    const char *device, *only;
    bool as_json, quick, brief;
} verify_options;

// A difference outweighs a failure to run.
static sb_verdict worse(sb_verdict a, sb_verdict b) {
    return a == SB_DIFFERENT || b == SB_EQUAL ? a : b;
}

static bool is_brief(const sb_case *spec) {
    sb_problem problem;
    sb_problem_describe(&problem, spec);
    for (size_t i = 0; i < COUNT_OF(brief_cases); i++)
        if (strcmp(problem.name, brief_cases[i]) == 0)
            return true;
    return false;
}

static bool is_chosen(const verify_options *options, const sb_family *family, const sb_case *spec) {
    bool named = !options->only || strcmp(options->only, family->name) == 0 ||
                 strcmp(options->only, spec->op->name) == 0;
    return named && !(options->quick && (spec->flags & SB_LARGE)) &&
           (!options->brief || is_brief(spec));
}

static size_t count_chosen(const verify_options *options, const sb_family *family) {
    size_t count = 0;
    for (size_t i = 0; i < family->count; i++)
        count += is_chosen(options, family, &family->cases[i]);
    return count;
}

static size_t count_all_chosen(const verify_options *options) {
    size_t count = 0;
    for (const sb_family *const *family = sb_families; *family; family++)
        count += count_chosen(options, *family);
    return count;
}

// There is an outcome for each chosen case. Only those that are equal so far are replaced.
static void run_cases(sb_outcome *outcome, sb_context *context, sb_layout layout,
                      const verify_options *options) {
    const size_t count = count_all_chosen(options);
    size_t number = 0;
    for (const sb_family *const *family = sb_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const sb_case *spec = &(*family)->cases[i];
            if (!is_chosen(options, *family, spec))
                continue;
            show_progress("pass %d of 2, case %zu of %zu: %s", layout == SB_LAYOUT_DENSE ? 1 : 2,
                          ++number, count, (*family)->name);
            if (outcome->verdict == SB_EQUAL)
                *outcome = sb_verify_case(context, spec, layout);
            outcome++;
        }
    }
}

static sb_verdict report_family(json_t *device, const sb_outcome *outcome, const sb_family *family,
                                const verify_options *options) {
    sb_verdict verdict = SB_EQUAL;
    int counts[3] = {0};
    for (const sb_case *spec = family->cases; spec < family->cases + family->count; spec++) {
        if (!is_chosen(options, family, spec))
            continue;
        counts[outcome->verdict]++;
        verdict = worse(verdict, outcome->verdict);
        sb_problem problem;
        sb_problem_describe(&problem, spec);
        if (outcome->verdict != SB_COULD_NOT_RUN)
            json_object_set_new(json_object_get(device, "cases"), problem.name,
                                json_text(outcome->digest.hex));
        if (outcome->verdict != SB_EQUAL)
            json_array_append_new(json_object_get(device, "problems"), json_text(outcome->detail));
        outcome++;
    }
    json_object_set_new(json_object_get(device, "families"), family->name,
                        json_pack("{si si si}", "equal", counts[SB_EQUAL], "different",
                                  counts[SB_DIFFERENT], "could_not_run", counts[SB_COULD_NOT_RUN]));
    return verdict;
}

// Small launches may run on this thread, and the driver's threads could compute otherwise. So the
// second pass follows a request for the queue, after which every launch goes there.
static sb_verdict verify_context(json_t *device, sb_context *context,
                                 const verify_options *options) {
    sb_outcome *outcomes = checked(calloc(count_all_chosen(options) + 1, sizeof *outcomes));
    run_cases(outcomes, context, SB_LAYOUT_DENSE, options);
    sb_context_queue(context);
    run_cases(outcomes, context, SB_LAYOUT_MIXED, options);

    sb_verdict verdict = SB_EQUAL;
    size_t first = 0;
    for (const sb_family *const *family = sb_families; *family; family++) {
        const size_t count = count_chosen(options, *family);
        if (count > 0)
            verdict = worse(verdict, report_family(device, outcomes + first, *family, options));
        first += count;
    }
    free(outcomes);
    return verdict;
}

// `listed` describes the device if it fails to open, and is NULL unless all devices are checked.
static sb_verdict verify_device(json_t *devices, const char *selector, const sb_device_info *listed,
                                const verify_options *options) {
    sb_context *context = NULL;
    sb_error error;
    sb_verdict verdict =
        sb_context_open(&context, selector, &error) == SB_OK ? SB_EQUAL : SB_COULD_NOT_RUN;
    if (!context && !listed) {
        note("%s", error.message);
        return verdict;
    }
    if (context && *sb_context_warning(context))
        note("%s", sb_context_warning(context));
    json_t *device = describe_device(context ? sb_context_device(context) : listed, context);
    json_object_update_new(
        device, json_pack("{sn s{} s[] s{}}", "verdict", "families", "problems", "cases"));
    if (context)
        verdict = verify_context(device, context, options);
    else
        json_array_append_new(json_object_get(device, "problems"), json_text(error.message));
    json_object_set_new(device, "verdict", json_text(verdict_names[verdict]));
    json_array_append_new(devices, device);
    sb_context_close(context);
    return verdict;
}

// The table names the devices by letters.
static char letter_of(size_t device) {
    return (char)('A' + device % 26);
}

// A device that did not open has "no" schedule and "no" arithmetic.
static const char *text_at(const json_t *object, const char *key) {
    const char *text = text_member(object, key);
    return text ? text : "no";
}

static void print_cell(const json_t *counts) {
    int equal = 0, different = 0, not_run = 0;
    json_unpack((json_t *)counts, "{si si si}", "equal", &equal, "different", &different,
                "could_not_run", &not_run);
    const int total = equal + different + not_run;
    char cell[48] = "-";
    if (different || not_run)
        snprintf(cell, sizeof cell, "%d/%d %s", different ? different : not_run, total,
                 different ? "DIFFERENT" : "NOT RUN");
    else if (counts)
        snprintf(cell, sizeof cell, "%d/%d equal", equal, total);
    printf("%20s", cell);
}

static void print_table(const json_t *devices, const verify_options *options) {
    size_t count = json_array_size(devices);
    for (size_t d = 0; d < count; d++) {
        const json_t *device = json_array_get(devices, d);
        print_line(stdout, "%c: %s (%s, driver %s; %s schedule, %s arithmetic)", letter_of(d),
                   text_at(device, "name"), text_at(device, "platform"), text_at(device, "driver"),
                   text_at(device, "schedule"), text_at(device, "arithmetic"));
    }
    printf("\n%-20s", "family");
    for (size_t d = 0; d < count; d++)
        printf("%20c", letter_of(d));
    for (const sb_family *const *family = sb_families; *family; family++) {
        if (count_chosen(options, *family) == 0)
            continue;
        printf("\n%-20s", (*family)->name);
        for (size_t d = 0; d < count; d++)
            print_cell(json_object_get(json_object_get(json_array_get(devices, d), "families"),
                                       (*family)->name));
    }
    printf("\n\n");
    for (size_t d = 0; d < count; d++) {
        const json_t *problems = json_object_get(json_array_get(devices, d), "problems");
        for (size_t i = 0; i < json_array_size(problems) && i < PROBLEMS_SHOWN; i++)
            print_line(stdout, "%c: %s", letter_of(d),
                       json_string_value(json_array_get(problems, i)));
        if (json_array_size(problems) > PROBLEMS_SHOWN)
            printf("%c: and %zu more, which --json lists\n", letter_of(d),
                   json_array_size(problems) - PROBLEMS_SHOWN);
    }
}

static sb_verdict verify_devices(json_t *devices, const verify_options *options) {
    if (!options->device || strcmp(options->device, "all") != 0)
        return verify_device(devices, options->device, NULL, options);
    size_t count = 0;
    sb_device_info *listed = list_devices(&count);
    sb_verdict verdict = listed ? SB_EQUAL : SB_COULD_NOT_RUN;
    for (size_t i = 0; listed && i < count; i++) {
        char selector[24];
        snprintf(selector, sizeof selector, "%zu", i);
        verdict = worse(verdict, verify_device(devices, selector, &listed[i], options));
    }
    free(listed);
    return verdict;
}

static void report_no_cases(const verify_options *options) {
    if (count_all_chosen(&(verify_options){.only = options->only}) > 0) {
        note("--only is \"%s\", and no family or op %s has that name", options->only,
             options->brief ? "of --brief" : "with small cases");
        return;
    }
    char *names = case_names(), *hint = suggestion(options->only, names);
    note("--only is \"%s\", and no family or op has that name%s", options->only, hint);
    free(hint);
    free(names);
}

int command_verify(int argc, char **argv) {
    verify_options o = {0};
    const option options[] = {
        {"device", OPTION_TEXT, &o.device, "cpu|gpu|all|INDEX|NAME", NULL,
         "the device; part of a name is enough (default: SAMEBITS_DEVICE, else the best)"},
        {"json", OPTION_FLAG, &o.as_json, NULL, NULL,
         "print a report that samebits diff can compare"},
        {"quick", OPTION_FLAG, &o.quick, NULL, NULL, "check the small cases only"},
        {"brief", OPTION_FLAG, &o.brief, NULL, NULL, "check a few small cases, which take seconds"},
        {"only", OPTION_TEXT, &o.only, CASE_NAME_HINT, NULL, "check one family of ops, or one op"},
    };
    const command_line line = {
        .usage = "verify [OPTIONS]",
        .description =
            "Runs every op on a device, and compares the results with the built-in golden "
            "digests.\nExit status: 0 equal, 1 different, 2 could not run.",
        .example = "verify --device all --json > report.json",
        OPTIONS(options)};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    if (count_all_chosen(&o) == 0) {
        report_no_cases(&o);
        return EXIT_USAGE;
    }

    json_t *devices = checked(json_array());
    start_progress();
    sb_verdict verdict = verify_devices(devices, &o);
    clear_progress();
    if (o.as_json) {
        json_t *report =
            checked(json_pack("{ss si si ss sb ss sO}", "format", VERIFY_FORMAT, "format_version",
                              VERIFY_FORMAT_VERSION, "numerics_version", sb_numerics_version(),
                              "library_version", sb_version(), "quick", o.quick || o.brief,
                              "verdict", verdict_names[verdict], "devices", devices));
        print_json(report);
        json_decref(report);
    } else if (json_array_size(devices) > 0) {
        print_table(devices, &o);
        printf("%s: %zu cases, numerics version %d\n", verdict_names[verdict], count_all_chosen(&o),
               sb_numerics_version());
    }
    json_decref(devices);
    return verdict == SB_EQUAL       ? EXIT_EQUAL
           : verdict == SB_DIFFERENT ? EXIT_DIFFERENT
                                     : EXIT_COULD_NOT_RUN;
}
