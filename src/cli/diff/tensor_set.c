// Gathers the tensors of one file, or of a model's shards, into a set.
#include "cli/diff/diff.h"

static bool add_file(tensor_set *set, compared_file *file) {
    const tensor_file parsed = file->parsed;
    buffer_append(&set->files, file, sizeof *file);
    set->has_names |= !file->is_npy;
    *file = (compared_file){.name = file->name};
    set->indices = set->indices ? set->indices : checked(json_object());
    set->metadata = set->metadata ? set->metadata : parsed.metadata;
    if (parsed.header.count > 0)
        qsort(parsed.header.tensors, parsed.header.count, sizeof(sb_stored_tensor),
              sb_compare_stored_offsets);
    for (size_t i = 0; i < parsed.header.count; i++) {
        const sb_stored_tensor *x = &parsed.header.tensors[i];
        if (json_object_get(set->indices, x->name))
            return fail("%s has the tensor \"%s\" twice, or as another shard does", file->name,
                        x->name);
        json_object_set_new_nocheck(set->indices, x->name, json_integer((json_int_t)set->count++));
        buffer_append(&set->tensors, x, sizeof *x);
    }
    return true;
}

bool tensor_set_load(tensor_set *set, const char *folder, const char *name) {
    char *path = path_in(folder, name);
    compared_file file;
    const file_kind kind = load_compared(&file, path);
    const bool ok = kind == TENSORS && !file.is_index
                        ? add_file(set, &file)
                        : kind != UNREADABLE && fail("%s holds no tensors", path);
    compared_file_free(&file);
    free(path);
    return ok;
}

static bool add_shards(tensor_set *set, const compared_file *index) {
    json_t *parsed = json_loadb(index->contents.bytes, index->contents.size, 0, NULL);
    json_t *map = json_object_get(parsed, "weight_map"), *seen = checked(json_object()),
           *shard = NULL;
    const char *slash = strrchr(index->name, '/'), *tensor = NULL;
    char *folder = slash ? copy_text(index->name, (size_t)(slash - index->name)) : format_text(".");
    bool ok = json_object_size(map) > 0 || fail("%s is no index of shards", index->name);
    json_object_foreach (map, tensor, shard) {
        const char *name = json_is_string(shard) ? json_string_value(shard) : "";
        if (ok && !json_object_get(seen, name))
            ok = json_object_set(seen, name, shard) == 0 && tensor_set_load(set, folder, name);
        ok = ok && (json_object_get(set->indices, tensor) ||
                    fail("%s lacks the tensor \"%s\" that %s names", name, tensor, index->name));
    }
    free(folder);
    json_decref(seen);
    json_decref(parsed);
    return ok;
}

bool tensor_set_add(tensor_set *set, compared_file *file) {
    return file->is_index ? add_shards(set, file) : add_file(set, file);
}

void tensor_set_free(tensor_set *set) {
    for (size_t i = 0; i < set->files.size / sizeof(compared_file); i++)
        compared_file_free(&ITEMS(set->files, compared_file)[i]);
    buffer_free(&set->files);
    buffer_free(&set->tensors);
    json_decref(set->indices);
}
