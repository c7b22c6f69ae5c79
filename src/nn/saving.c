// Saves and loads parameters, and optionally the optimiser's state, as a safetensors file.
#include "io/files.h"
#include "io/safetensors.h"
#include "nn/support.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

static const char *const suffixes[] = {"", ".first_moment", ".second_moment"};

// One save or load. The tensors are all the values, then all first and all second moments.
typedef struct transfer {
    sb_context *context;
    const sb_parameters *parameters;
    const char *path;
    sb_stored_tensor *tensors;
    size_t count;
    char *names;   // what the tensors' names point into
    void *staging; // host memory for the largest tensor
} transfer;

static sb_tensor device_tensor(const transfer *t, size_t index) {
    const size_t count = sb_parameters_count(t->parameters);
    const sb_parameter *p = sb_parameters_at(t->parameters, index % count);
    return index < count ? p->value : p->moments[index / count - 1];
}

static sb_status begin(transfer *t, const sb_parameters *parameters, const char *path,
                       const int64_t *step) {
    const size_t count = sb_parameters_count(parameters), copies = step ? 3 : 1;
    *t = (transfer){
        .context = sb_parameters_context(parameters), .parameters = parameters, .path = path};
    if (!path)
        return sb_context_fail(t->context, SB_ERROR_ARGUMENT, "the path of the parameters is NULL");
    size_t name_bytes = 1, largest = 1;
    for (size_t i = 0; i < count; i++)
        name_bytes +=
            copies * (strlen(sb_parameters_at(parameters, i)->name) + strlen(suffixes[2]));
    t->tensors = calloc(copies * count + 1, sizeof *t->tensors);
    char *name = t->names = malloc(name_bytes + copies * count);
    if (!t->tensors || !name)
        return sb_out_of_memory(t->context);
    t->count = copies * count;
    for (size_t i = 0; i < t->count; i++) {
        const sb_parameter *p = sb_parameters_at(parameters, i % count);
        t->tensors[i] = (sb_stored_tensor){.name = name,
                                           .type = sb_stored_type_named("F32"),
                                           .rank = (size_t)p->value.rank,
                                           .shape = (const uint64_t *)p->value.shape};
        name = stpcpy(stpcpy(name, p->name), suffixes[i / count]) + 1;
        sb_measure_stored(&t->tensors[i]);
        largest = t->tensors[i].bytes > largest ? t->tensors[i].bytes : largest;
    }
    t->staging = malloc(largest);
    return t->staging ? SB_OK : sb_out_of_memory(t->context);
}

static void end(transfer *t) {
    free(t->tensors);
    free(t->names);
    free(t->staging);
}

static sb_status file_error(const transfer *t, const char *verb) {
    return sb_context_fail(t->context, SB_ERROR_FILE, "cannot %s %s: %s", verb, t->path,
                           strerror(errno));
}

// A parameter must not have the name under which the metadata or another's moment is saved.
static sb_status check_names(const transfer *t) {
    const size_t count = sb_parameters_count(t->parameters);
    for (size_t i = 0; i < count; i++) {
        const char *name = t->tensors[i].name;
        bool is_taken = strcmp(name, SB_METADATA_KEY) == 0;
        for (size_t k = count; k < t->count && strstr(name, "_moment"); k++)
            is_taken |= strcmp(name, t->tensors[k].name) == 0;
        if (is_taken)
            return sb_context_fail(t->context, SB_ERROR_ARGUMENT,
                                   "the file needs the name \"%s\" for itself", name);
    }
    return SB_OK;
}

static sb_status write_contents(const transfer *t, FILE *stream, const int64_t *step) {
    char step_text[24];
    snprintf(step_text, sizeof step_text, "%" PRId64, step ? *step : 0);
    sb_metadata_entry metadata[] = {{"format", "pt"}, {"step", step_text}};
    sb_safetensors header = {.tensors = t->tensors,
                             .count = t->count,
                             .metadata = metadata,
                             .metadata_count = step ? 2 : 1};
    size_t size = 0;
    char *bytes = sb_safetensors_write(&header, SB_HEADER_IN_ORDER, &size);
    if (!bytes)
        return sb_out_of_memory(t->context);
    bool ok = fwrite(bytes, 1, size, stream) == size;
    free(bytes);
    for (size_t i = 0; ok && i < t->count; i++) {
        SB_TRY(sb_read(t->context, t->staging, t->tensors[i].bytes, device_tensor(t, i)));
        ok = fwrite(t->staging, 1, t->tensors[i].bytes, stream) == t->tensors[i].bytes;
    }
    return ok ? SB_OK : file_error(t, "write");
}

static sb_status save(const transfer *t, const int64_t *step) {
    SB_TRY(check_names(t));
    sb_atomic_write file;
    if (!sb_atomic_write_begin(&file, t->path, SB_USER_FILE))
        return file_error(t, "write");
    const sb_status status = write_contents(t, file.stream, step);
    const bool is_replaced = sb_atomic_write_end(&file, status == SB_OK);
    return is_replaced || status != SB_OK ? status : file_error(t, "write");
}

sb_status sb_parameters_save(const sb_parameters *parameters, const char *path,
                             const int64_t *step) {
    transfer t;
    sb_status status = begin(&t, parameters, path, step);
    if (status == SB_OK)
        status = save(&t, step);
    end(&t);
    return status;
}

// Checks that the file has each tensor, and notes where.
static sb_status locate_tensors(const transfer *t, const sb_safetensors *header) {
    for (sb_stored_tensor *x = t->tensors; x < t->tensors + t->count; x++) {
        const sb_stored_tensor *saved = sb_safetensors_find(header, x->name);
        if (saved && saved->type != x->type)
            return sb_context_fail(t->context, SB_ERROR_FILE,
                                   "in %s, the tensor \"%s\" is not float32, but %s", t->path,
                                   x->name, saved->type->name);
        if (!saved || saved->rank != x->rank ||
            memcmp(saved->shape, x->shape, x->rank * sizeof *x->shape) != 0)
            return sb_context_fail(t->context, SB_ERROR_FILE, "in %s, the tensor \"%s\" %s",
                                   t->path, x->name,
                                   saved ? "has another shape than the parameter" : "is missing");
        x->offset = header->data_start + saved->offset;
    }
    return SB_OK;
}

static sb_status load(const transfer *t, FILE *stream, sb_safetensors *header, int64_t *step) {
    struct stat about;
    if (fstat(fileno(stream), &about) != 0)
        return file_error(t, "read");
    // A program whose names are not UTF-8 must still be able to load what it has saved.
    sb_name_encoding encoding = SB_NAMES_IN_UTF8;
    for (const sb_stored_tensor *x = t->tensors; x < t->tensors + t->count; x++)
        if (x->name[sb_valid_utf8_length(x->name)])
            encoding = SB_NAMES_IN_ANY_BYTES;
    const sb_status status = sb_safetensors_read(header, stream, (uint64_t)about.st_size, encoding);
    if (status == SB_ERROR_MEMORY)
        return sb_out_of_memory(t->context);
    if (status != SB_OK)
        return sb_context_fail(t->context, status, "%s %s", t->path, header->error);
    const char *step_text = "";
    for (size_t i = 0; i < header->metadata_count; i++)
        if (strcmp(header->metadata[i].key, "step") == 0)
            step_text = header->metadata[i].value;
    char *step_end = NULL;
    const int64_t saved_step = strtoll(step_text, &step_end, 10);
    if (step && (step_end == step_text || *step_end))
        return sb_context_fail(t->context, SB_ERROR_FILE,
                               "%s has no step, and so no state of an optimiser", t->path);
    SB_TRY(locate_tensors(t, header));
    for (size_t i = 0; i < t->count; i++) {
        const size_t bytes = t->tensors[i].bytes;
        if (fseeko(stream, (off_t)t->tensors[i].offset, SEEK_SET) != 0 ||
            fread(t->staging, 1, bytes, stream) != bytes)
            return file_error(t, "read");
        SB_TRY(sb_write(t->context, device_tensor(t, i), t->staging, bytes));
    }
    if (step)
        *step = saved_step;
    return SB_OK;
}

sb_status sb_parameters_load(sb_parameters *parameters, const char *path, int64_t *step) {
    transfer t;
    sb_safetensors header = {0};
    sb_status status = begin(&t, parameters, path, step);
    FILE *stream = status == SB_OK ? fopen(path, "rb") : NULL;
    if (stream) {
        status = load(&t, stream, &header, step);
        fclose(stream);
    } else if (status == SB_OK) {
        status = file_error(&t, "read");
    }
    sb_safetensors_free(&header);
    end(&t);
    return status;
}
