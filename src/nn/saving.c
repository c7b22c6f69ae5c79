// Saves and loads parameters, as safetensors: the header's length in 8 bytes, a header, the data.
#include "io/safetensors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LENGTH_BYTES = 8, MOST_HEADER_BYTES = 100000000, WITH_MOMENTS = 3 };

// The file's tensors are numbered: all values, and then all first and all second moments.
typedef struct transfer {
    sb_context *context;
    const sb_parameters *parameters;
    const char *path;
    FILE *file;
    size_t count;
    void *staging; // for the largest tensor
} transfer;

typedef struct item {
    const char *name, *suffix;
    sb_tensor tensor;
    size_t bytes;
} item;

static item item_at(const transfer *t, size_t number) {
    static const char *const suffixes[] = {"", ".first_moment", ".second_moment"};
    const size_t count = sb_parameters_count(t->parameters), kind = number / count;
    const sb_parameter *p = sb_parameters_at(t->parameters, number % count);
    return (item){p->name, suffixes[kind], kind == 0 ? p->value : p->moments[kind - 1],
                  (size_t)sb_element_count(p->value) * sizeof(float)};
}

static sb_status begin(transfer *t, const sb_parameters *parameters, const char *path,
                       bool with_moments) {
    *t = (transfer){sb_parameters_context(parameters), parameters, path};
    if (!path)
        return sb_context_fail(t->context, SB_ERROR_ARGUMENT, "the path of the parameters is NULL");
    t->count = sb_parameters_count(parameters) * (with_moments ? WITH_MOMENTS : 1);
    size_t largest = 1;
    for (size_t i = 0; i < t->count; i++)
        largest = item_at(t, i).bytes > largest ? item_at(t, i).bytes : largest;
    t->staging = malloc(largest);
    return t->staging ? SB_OK : sb_out_of_memory(t->context);
}

static sb_status file_error(const transfer *t, const char *verb) {
    return sb_context_fail(t->context, SB_ERROR_FILE, "cannot %s %s: %s", verb, t->path,
                           strerror(errno));
}

static void write_name(FILE *file, const char *name) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        fprintf(file, *c < 0x20 || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
}

static bool write_header(const transfer *t, const int64_t *step) {
    bool ok = fseek(t->file, LENGTH_BYTES, SEEK_SET) == 0;
    fputs("{\"__metadata__\":{\"format\":\"pt\"", t->file);
    if (step)
        fprintf(t->file, ",\"step\":\"%" PRId64 "\"", *step);
    fputs("}", t->file);
    for (size_t i = 0, offset = 0; i < t->count; offset += item_at(t, i++).bytes) {
        const item x = item_at(t, i);
        fputs(",\"", t->file);
        write_name(t->file, x.name);
        fprintf(t->file, "%s\":{\"dtype\":\"F32\",\"shape\":[", x.suffix);
        for (int d = 0; d < x.tensor.rank; d++)
            fprintf(t->file, "%s%" PRId64, d ? "," : "", x.tensor.shape[d]);
        fprintf(t->file, "],\"data_offsets\":[%zu,%zu]}", offset, offset + x.bytes);
    }
    // Spaces align the data.
    fprintf(t->file, "}%*s", (int)(7 - ftell(t->file) % 8), "");
    const uint64_t length = (uint64_t)ftell(t->file) - LENGTH_BYTES;
    ok = ok && fseek(t->file, 0, SEEK_SET) == 0 && fwrite(&length, LENGTH_BYTES, 1, t->file) == 1;
    return ok && fseek(t->file, 0, SEEK_END) == 0;
}

static sb_status write_all(const transfer *t, const int64_t *step) {
    if (!write_header(t, step))
        return file_error(t, "write");
    for (size_t i = 0; i < t->count; i++) {
        const item x = item_at(t, i);
        SB_TRY(sb_read(t->context, t->staging, x.bytes, x.tensor));
        if (fwrite(t->staging, 1, x.bytes, t->file) != x.bytes)
            return file_error(t, "write");
    }
    const bool is_on_disk = fflush(t->file) == 0 && !ferror(t->file) && fsync(fileno(t->file)) == 0;
    return is_on_disk ? SB_OK : file_error(t, "write");
}

static sb_status replace_file(transfer *t, const int64_t *step) {
    char temporary[4096 + 32];
    snprintf(temporary, sizeof temporary, "%s.%ld.part", t->path, (long)getpid());
    if (!(t->file = fopen(temporary, "wb")))
        return file_error(t, "write");
    sb_status status = write_all(t, step);
    const bool is_closed = fclose(t->file) == 0;
    if (status == SB_OK && (!is_closed || rename(temporary, t->path) != 0))
        status = file_error(t, "write");
    if (status != SB_OK)
        unlink(temporary);
    return status;
}

// A parameter must not have the name under which another's moment is saved.
static sb_status check_names(const transfer *t) {
    const size_t count = sb_parameters_count(t->parameters);
    for (size_t i = 0; i < count; i++) {
        const char *name = item_at(t, i).name;
        bool is_taken = strcmp(name, "__metadata__") == 0;
        for (size_t k = count; k < t->count && strstr(name, "_moment"); k++) {
            const item other = item_at(t, k);
            const size_t length = strlen(other.name);
            is_taken |=
                strncmp(name, other.name, length) == 0 && strcmp(name + length, other.suffix) == 0;
        }
        if (is_taken)
            return sb_context_fail(t->context, SB_ERROR_ARGUMENT,
                                   "the file needs the name \"%s\" for itself", name);
    }
    return SB_OK;
}

sb_status sb_parameters_save(const sb_parameters *parameters, const char *path,
                             const int64_t *step) {
    transfer t;
    sb_status status = begin(&t, parameters, path, step != NULL);
    status = status == SB_OK ? check_names(&t) : status;
    status = status == SB_OK ? replace_file(&t, step) : status;
    free(t.staging);
    return status;
}

static sb_status refuse(const transfer *t, const char *flaw) {
    return sb_context_fail(t->context, SB_ERROR_FILE, "%s %s", t->path, flaw);
}

static sb_status check_tensors(const transfer *t, const sb_saved_header *header,
                               int64_t data_bytes) {
    for (size_t i = 0; i < t->count; i++) {
        const item x = item_at(t, i);
        const sb_saved_tensor *saved = sb_find_saved(header, x.name, x.suffix);
        const char *flaw = NULL;
        if (!saved)
            flaw = "is missing";
        else if (strcmp(saved->dtype, "F32") != 0)
            flaw = "is not float32";
        else if (saved->rank != x.tensor.rank ||
                 memcmp(saved->shape, x.tensor.shape, (size_t)saved->rank * sizeof(int64_t)) != 0)
            flaw = "has another shape than the parameter";
        else if (saved->offsets[1] > data_bytes ||
                 saved->offsets[1] - saved->offsets[0] != (int64_t)x.bytes)
            flaw = "does not lie within the file, which is truncated or damaged";
        if (flaw)
            return sb_context_fail(t->context, SB_ERROR_FILE, "in %s, the tensor \"%s%s\" %s",
                                   t->path, x.name, x.suffix, flaw);
    }
    return SB_OK;
}

// The caller frees the text and the header.
static sb_status read_all(const transfer *t, char **text, sb_saved_header *header, int64_t *step) {
    struct stat about;
    uint64_t length = 0;
    if (fstat(fileno(t->file), &about) != 0 || fread(&length, LENGTH_BYTES, 1, t->file) != 1 ||
        length > MOST_HEADER_BYTES || (int64_t)length + LENGTH_BYTES > about.st_size)
        return refuse(t, "is no safetensors file, or is truncated");
    if (!(*text = calloc(length + 1, 1)))
        return sb_out_of_memory(t->context);
    const sb_status parsed = fread(*text, 1, length, t->file) == length
                                 ? sb_parse_saved_header(header, *text)
                                 : SB_ERROR_FILE;
    if (parsed != SB_OK)
        return parsed == SB_ERROR_MEMORY ? sb_out_of_memory(t->context)
                                         : refuse(t, "has a damaged header");
    char *end = NULL;
    const int64_t saved_step = header->step ? strtoll(header->step, &end, 10) : 0;
    if (step && (end == header->step || !end || *end))
        return refuse(t, "has no step, and so no state of an optimiser");
    const int64_t start = (int64_t)length + LENGTH_BYTES;
    SB_TRY(check_tensors(t, header, about.st_size - start));
    for (size_t i = 0; i < t->count; i++) {
        const item x = item_at(t, i);
        if (fseeko(t->file, start + sb_find_saved(header, x.name, x.suffix)->offsets[0],
                   SEEK_SET) != 0 ||
            fread(t->staging, 1, x.bytes, t->file) != x.bytes)
            return file_error(t, "read");
        SB_TRY(sb_write(t->context, x.tensor, t->staging, x.bytes));
    }
    if (step)
        *step = saved_step;
    return SB_OK;
}

sb_status sb_parameters_load(sb_parameters *parameters, const char *path, int64_t *step) {
    transfer t;
    char *text = NULL;
    sb_saved_header header = {0};
    sb_status status = begin(&t, parameters, path, step != NULL);
    if (status == SB_OK)
        status = (t.file = fopen(path, "rb")) ? read_all(&t, &text, &header, step)
                                              : file_error(&t, "read");
    if (t.file)
        fclose(t.file);
    free(header.tensors.items);
    free(text);
    free(t.staging);
    return status;
}
