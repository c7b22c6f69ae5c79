#include "trainer/model_file.h"

#include "common/files.h"

#include <inttypes.h>

#define FORMAT_VERSION "1"

bool read_saved_file(saved_file *file, const char *folder, const char *name, const char *kind) {
    *file = (saved_file){.path = path_in(folder, name)};
    if (!read_file(&file->contents, file->path) ||
        !parse_safetensors(&file->parsed, &file->contents, file->path))
        return false;
    const char *found = text_member(file->parsed.metadata, "samebits.kind"),
               *version = text_member(file->parsed.metadata, "samebits.format");
    if (!found || !version || strcmp(found, kind) != 0)
        return fail("%s is not a %s of samebits train", file->path, kind);
    return strcmp(version, FORMAT_VERSION) == 0 ||
           fail("%s has format %.20s, and this samebits reads format " FORMAT_VERSION, file->path,
                version);
}

void saved_file_free(saved_file *file) {
    tensor_file_free(&file->parsed);
    buffer_free(&file->contents);
    free(file->path);
}

json_t *saved_metadata(const char *kind, const train_settings *settings, int64_t steps,
                       const char *data_digest) {
    json_t *metadata = checked(
        json_pack("{ss ss ss so so}", "samebits.kind", kind, "samebits.format", FORMAT_VERSION,
                  "data", data_digest, SETTING_PREFIX "steps", json_sprintf("%" PRId64, steps),
                  SETTING_PREFIX "numerics", json_sprintf("%d", sb_numerics_version())));
    json_object_update_new(metadata, recipe_of(settings, SETTING_PREFIX));
    return metadata;
}

bool read_saved_count(int64_t *count, const saved_file *file, const char *key) {
    const char *text = text_member(file->parsed.metadata, key);
    if (!text || !*text || strlen(text) > 18 || strspn(text, "0123456789") != strlen(text))
        return fail("%s is damaged: \"%s\" is not a whole number", file->path, key);
    *count = strtoll(text, NULL, 10);
    return true;
}

const sb_stored_tensor *find_saved_tensor(const saved_file *file, const char *name, int rank,
                                          const int64_t *shape) {
    const sb_stored_tensor *found = sb_safetensors_find(&file->parsed.header, name);
    if (found && found->type == sb_stored_type_named("F32") && found->rank == (size_t)rank &&
        memcmp(found->shape, shape, (size_t)rank * sizeof *shape) == 0)
        return found;
    note("%s is damaged: the tensor \"%s\" is missing, or does not fit the model's settings",
         file->path, name);
    return NULL;
}

bool save_tensor(tensor_writer *writer, sb_context *context, const char *name, sb_tensor x) {
    const size_t bytes = (size_t)sb_element_count(x) * sizeof(float);
    return succeeded(context, sb_read(context, add_tensor(writer, name, x), bytes, x));
}

bool load_tensor(const saved_file *file, sb_context *context, const char *name, sb_tensor x) {
    const sb_stored_tensor *found = find_saved_tensor(file, name, x.rank, x.shape);
    return found && succeeded(context, sb_write(context, x, found->data, found->bytes));
}
