// Writes traces: one record a line, as kind, name and value with tabs between.
#include "nn/support.h"

#include <errno.h>
#include <inttypes.h>
#include <samebits/trace.h>
#include <stdio.h>
#include <unistd.h>

struct sb_trace {
    sb_context *context;
    FILE *file;
    sb_trace_level level;
    int64_t records;
    char path[];
};

static sb_status check_file(sb_trace *trace, bool failed) {
    return failed ? sb_context_fail(trace->context, SB_ERROR_FILE, "cannot write the trace %s: %s",
                                    trace->path, strerror(errno))
                  : SB_OK;
}

// Control characters and the backslash become \xHH.
static void write_text(FILE *file, const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < 0x20 || *c == 0x7f || *c == '\\')
            fprintf(file, "\\x%02x", *c);
        else
            fputc(*c, file);
    }
}

static sb_status write_record(sb_trace *trace, const char *kind, const char *name,
                              const char *suffix, const char *value) {
    if (!name || !value || strlen(name) > SB_TRACE_MAX_TEXT || strlen(value) > SB_TRACE_MAX_TEXT)
        return sb_context_refuse(trace->context, SB_CAUSE_VALUE,
                                 "a name or value in a trace must be text of at most %d bytes",
                                 SB_TRACE_MAX_TEXT);
    fprintf(trace->file, "%s\t", kind);
    write_text(trace->file, name);
    fprintf(trace->file, "%s\t", suffix);
    write_text(trace->file, value);
    fputc('\n', trace->file);
    trace->records++;
    return check_file(trace, ferror(trace->file));
}

static sb_status write_number(sb_trace *trace, const char *kind, const char *name, int64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return write_record(trace, kind, name, "", text);
}

static sb_status write_tensor(sb_trace *trace, const char *kind, const char *name,
                              const char *suffix, sb_tensor x) {
    if (!trace)
        return SB_OK;
    sb_digest digest;
    SB_TRY(sb_tensor_digest(trace->context, &digest, x));
    char value[256];
    int used = snprintf(value, sizeof value, "%s[", sb_dtype_name(x.dtype));
    for (int d = 0; d < x.rank; d++)
        used += snprintf(value + used, sizeof value - (size_t)used, "%s%" PRId64, d ? "," : "",
                         x.shape[d]);
    snprintf(value + used, sizeof value - (size_t)used, "] %s", digest.hex);
    return write_record(trace, kind, name, suffix, value);
}

static sb_status observe(void *trace, const char *op, const char *operand, sb_tensor result) {
    char suffix[64];
    snprintf(suffix, sizeof suffix, ":%s", operand);
    // What sb_write stores comes from the host, so it is data and not a result.
    return write_tensor(trace, strcmp(op, "sb_write") == 0 ? "upload" : "op", op, suffix, result);
}

static sb_status write_header(sb_trace *trace) {
    const sb_device_info *device = sb_context_device(trace->context);
    const char *const about[][2] = {
        {"library", sb_version()},
        {"device", device->name},
        {"platform", device->platform},
        {"driver", device->driver},
        {"schedule", sb_schedule_name(sb_context_schedule(trace->context))},
        {"arithmetic", sb_arithmetic_name(sb_context_arithmetic(trace->context))},
        {"level", trace->level == SB_TRACE_OPS ? "ops" : "steps"}};
    SB_TRY(write_number(trace, "samebits-trace", "format", 1));
    for (size_t i = 0; i < SB_COUNT_OF(about); i++)
        SB_TRY(write_record(trace, "about", about[i][0], "", about[i][1]));
    return write_number(trace, "setting", "numerics", sb_numerics_version());
}

// Returns the rest of a line that has that start, or NULL.
static const char *after(const char *start, const char *line) {
    return strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

// Cuts the file after its last whole line of the steps up to `step`.
static sb_status cut_after(sb_trace *trace, int64_t step, int64_t *kept) {
    char line[8 * SB_TRACE_MAX_TEXT + 128]; // a name and a value, escaped
    const char *level = trace->level == SB_TRACE_OPS ? "ops\n" : "steps\n";
    bool has_level = false;
    off_t length = 0;
    *kept = 0;
    while (fgets(line, sizeof line, trace->file) && strchr(line, '\n') && !after("end\t", line)) {
        const char *number = after("step\tnumber\t", line),
                   *stored_level = after("about\tlevel\t", line);
        if (number && strtoll(number, NULL, 10) > step)
            break;
        *kept = number ? strtoll(number, NULL, 10) : *kept;
        has_level |= stored_level && strcmp(stored_level, level) == 0;
        length += (off_t)strlen(line);
        trace->records++;
    }
    if (!has_level)
        return sb_context_fail(trace->context, SB_ERROR_FILE,
                               "cannot go on with %s, which is no trace of this level",
                               trace->path);
    return check_file(trace, ferror(trace->file) || fseeko(trace->file, length, SEEK_SET) != 0 ||
                                 ftruncate(fileno(trace->file), length) != 0);
}

// Starts a new trace if `kept` is NULL, and else continues one.
static sb_status open_trace(sb_trace **trace, sb_context *context, const char *path,
                            sb_trace_level level, int64_t step, int64_t *kept) {
    if (!trace || !context || !path)
        return sb_context_refuse(context, SB_CAUSE_VALUE, "sb_trace_open: an argument is NULL");
    *trace = NULL;
    sb_trace *opened = calloc(1, sizeof *opened + strlen(path) + 1);
    if (!opened)
        return sb_out_of_memory(context);
    opened->context = context;
    opened->level = level;
    memcpy(opened->path, path, strlen(path) + 1);
    opened->file = fopen(path, kept ? "r+" : "w");
    sb_status status = check_file(opened, !opened->file);
    if (opened->file)
        status = kept ? cut_after(opened, step, kept) : write_header(opened);
    if (status != SB_OK) {
        if (opened->file)
            fclose(opened->file);
        free(opened);
        return status;
    }
    if (level == SB_TRACE_OPS)
        sb_context_observe(context, observe, opened);
    *trace = opened;
    return SB_OK;
}

sb_status sb_trace_open(sb_trace **trace, sb_context *context, const char *path,
                        sb_trace_level level) {
    return open_trace(trace, context, path, level, 0, NULL);
}

sb_status sb_trace_continue(sb_trace **trace, sb_context *context, const char *path,
                            sb_trace_level level, int64_t step, int64_t *kept) {
    int64_t ignored = 0;
    return open_trace(trace, context, path, level, step, kept ? kept : &ignored);
}

sb_status sb_trace_flush(sb_trace *trace) {
    return trace ? check_file(trace, fflush(trace->file) != 0) : SB_OK;
}

sb_status sb_trace_close(sb_trace *trace) {
    if (!trace)
        return SB_OK;
    if (trace->level == SB_TRACE_OPS)
        sb_context_observe(trace->context, NULL, NULL);
    sb_status status = write_number(trace, "end", "records", trace->records);
    bool failed = fclose(trace->file) != 0;
    status = status == SB_OK ? check_file(trace, failed) : status;
    free(trace);
    return status;
}

sb_status sb_trace_setting(sb_trace *trace, const char *name, const char *value) {
    return trace ? write_record(trace, "setting", name, "", value) : SB_OK;
}

sb_status sb_trace_input(sb_trace *trace, const char *name, sb_tensor x) {
    return write_tensor(trace, "input", name, "", x);
}

sb_status sb_trace_input_digest(sb_trace *trace, const char *name, const char *digest) {
    return trace ? write_record(trace, "input", name, "", digest) : SB_OK;
}

sb_status sb_trace_tensor(sb_trace *trace, const char *name, sb_tensor x) {
    return write_tensor(trace, "tensor", name, "", x);
}

// Flushes, so that a run that is killed leaves its finished steps behind.
sb_status sb_trace_step(sb_trace *trace, int64_t step) {
    if (!trace)
        return SB_OK;
    SB_TRY(write_number(trace, "step", "number", step));
    return sb_trace_flush(trace);
}

sb_status sb_trace_gradients(sb_trace *trace, const sb_parameters *parameters) {
    const sb_parameter *p = NULL;
    for (size_t i = 0; (p = sb_parameters_at(parameters, i)); i++)
        SB_TRY(write_tensor(trace, "tensor", p->name, ".gradient", p->gradient));
    return SB_OK;
}

sb_status sb_trace_parameters(sb_trace *trace, const sb_parameters *parameters) {
    const sb_parameter *p = NULL;
    for (size_t i = 0; (p = sb_parameters_at(parameters, i)); i++)
        SB_TRY(sb_trace_tensor(trace, p->name, p->value));
    return SB_OK;
}
