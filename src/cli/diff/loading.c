// Tells what a file is, by its contents, and reads it.
#include "cli/diff/diff.h"
#include "cli/python.h"
#include "common/files.h"
#include "common/text.h"

#include <errno.h>

static bool starts_with(const buffer *contents, const char *magic) {
    return contents->size >= strlen(magic) && memcmp(contents->bytes, magic, strlen(magic)) == 0;
}

// A zip archive, as of NumPy or torch.save, or the pickle that older versions of that wrote.
static bool needs_conversion(const buffer *contents) {
    return starts_with(contents, "PK\3\4") || starts_with(contents, "\x80\x02\x8a\x0a");
}

static bool convert(compared_file *file) {
    compared_file_free(file);
    FILE *converted = tmpfile();
    if (!converted)
        return fail("cannot make a temporary file: %s", strerror(errno));
    file->is_mapped =
        run_in_python(converted, (const char *const[]){"safetensors", file->name, NULL}) == 0 &&
        map_stream(&file->contents, converted);
    fclose(converted);
    return file->is_mapped;
}

static file_kind kind_of_text(compared_file *file) {
    buffer *contents = &file->contents;
    // A shell's redirection or an editor may have changed the encoding or the line ends.
    bool has_mark = starts_with(contents, "\xff\xfe") || starts_with(contents, "\xef\xbb\xbf");
    if (has_mark && !decode_text(contents, file->name, NULL))
        return UNREADABLE;
    if (looks_like_trace(contents))
        return TRACE;
    if (contents->bytes[strspn(contents->bytes, " \t\r\n")] == '{')
        return ends_with(file->name, ".index.json") ? TENSORS : REPORT;
    note("%s is %s", file->name,
         contents->size ? "not a trace, a verify report, or a file of tensors that samebits knows"
                        : "empty");
    return UNREADABLE;
}

file_kind load_compared(compared_file *file, const char *path) {
    *file = (compared_file){display_name(path)};
    if (is_folder(path))
        return FOLDER;
    // Models can be larger than memory.
    file->is_mapped = map_file(&file->contents, path);
    if (looks_like_safetensors(&file->contents))
        return TENSORS;
    if (needs_conversion(&file->contents))
        return convert(file) ? TENSORS : UNREADABLE;
    if (starts_with(&file->contents, "\x1f\x8b"))
        return RUN_TRACE;
    compared_file_free(file);
    if (!read_file(&file->contents, path))
        return UNREADABLE;
    if (looks_like_npy(&file->contents) || looks_like_safetensors(&file->contents))
        return TENSORS;
    return kind_of_text(file);
}

void compared_file_free(compared_file *file) {
    if (file->is_mapped)
        unmap(&file->contents);
    else
        buffer_free(&file->contents);
    file->is_mapped = false;
}

bool add_tensors(tensor_set *set, compared_file *file) {
    struct part *part = buffer_append(&set->parts, NULL, sizeof *part);
    part->file = *file;
    *file = (compared_file){file->name};
    buffer *contents = &part->file.contents;
    if (!(looks_like_npy(contents) ? parse_npy(&part->parsed, contents, file->name)
                                   : parse_safetensors(&part->parsed, contents, file->name)))
        return false;
    set->places = set->places ? set->places : checked(json_object());
    set->metadata = set->metadata ? set->metadata : part->parsed.metadata;
    set->has_names |= part->parsed.header != NULL;
    for (const stored_tensor *x = part->parsed.tensors;
         x < part->parsed.tensors + part->parsed.count; x++) {
        if (json_object_get(set->places, x->name))
            return fail("%s has the tensor \"%s\", as another shard does", file->name, x->name);
        json_object_set_new(set->places, x->name, checked(json_integer((json_int_t)set->count++)));
        buffer_append(&set->tensors, x, sizeof *x);
    }
    return true;
}

bool add_tensor_file(tensor_set *set, const char *folder, const char *name) {
    char *path = path_in(folder, name);
    compared_file file;
    const file_kind kind = load_compared(&file, path);
    const bool ok = kind == TENSORS ? add_tensors(set, &file)
                                    : kind != UNREADABLE && fail("%s holds no tensors", path);
    compared_file_free(&file);
    free(path);
    return ok;
}

bool add_shards(tensor_set *set, const compared_file *index) {
    json_t *parsed = json_loadb(index->contents.bytes, index->contents.size, 0, NULL);
    json_t *map = json_object_get(parsed, "weight_map"), *seen = checked(json_object()),
           *shard = NULL;
    const char *slash = strrchr(index->name, '/'), *tensor = NULL;
    char *folder = slash ? copy_text(index->name, (size_t)(slash - index->name)) : format_text(".");
    bool ok = json_object_size(map) > 0 || fail("%s is no index of shards", index->name);
    json_object_foreach (map, tensor, shard) {
        const char *name = json_is_string(shard) ? json_string_value(shard) : "";
        if (ok && !json_object_get(seen, name))
            ok = json_object_set(seen, name, shard) == 0 && add_tensor_file(set, folder, name);
        ok = ok && (json_object_get(set->places, tensor) ||
                    fail("%s lacks the tensor \"%s\" that %s names", name, tensor, index->name));
    }
    free(folder);
    json_decref(seen);
    json_decref(parsed);
    return ok;
}

void tensor_set_free(tensor_set *set) {
    struct part *parts = (struct part *)(void *)set->parts.bytes;
    for (size_t i = 0; i < set->parts.size / sizeof *parts; i++) {
        tensor_file_free(&parts[i].parsed);
        compared_file_free(&parts[i].file);
    }
    buffer_free(&set->parts);
    buffer_free(&set->tensors);
    json_decref(set->places);
}
