// Reads a file for samebits diff, and tells its kind from its contents.
#include "cli/diff/diff.h"
#include "common/text.h"

#include <sys/stat.h>

// A header starts with a brace or with space. Text has no zeros where its length would be.
static bool looks_like_safetensors(const buffer *contents) {
    if (contents->size <= sizeof(uint64_t))
        return false;
    const unsigned char last_of_length = (unsigned char)contents->bytes[7];
    const char first = contents->bytes[8];
    if (first == '{')
        return last_of_length == 0 || last_of_length > '~';
    return first && strchr(" \t\r\n", first) && memcmp(contents->bytes + 4, "\0\0\0", 4) == 0;
}

static file_kind kind_of_text(compared_file *file) {
    buffer *contents = &file->contents;
    // A shell's redirection or an editor may have changed the encoding or the line ends.
    if (marked_encoding(contents) && !decode_text(contents, file->name, NULL))
        return UNREADABLE;
    if (STARTS_WITH(contents, "samebits-trace\tformat\t"))
        return TRACE;
    file->is_index = ends_with(file->name, ".index.json");
    if (contents->bytes[strspn(contents->bytes, " \t\r\n")] == '{')
        return file->is_index ? TENSORS : REPORT;
    note("%s is %s", file->name,
         contents->size ? "not a trace, a verify report, or a file of tensors that samebits knows"
                        : "empty");
    return UNREADABLE;
}

file_kind load_compared(compared_file *file, const char *path) {
    *file = (compared_file){.name = display_name(path)};
    buffer *contents = &file->contents;
    struct stat about;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        return FOLDER;
    // Safetensors stay mapped, as a model can be larger than memory.
    file->is_mapped = map_file(contents, path);
    if (!looks_like_safetensors(contents)) {
        // NumPy and torch.save write zip archives, and older versions of torch.save a pickle.
        if (STARTS_WITH(contents, "PK\3\4") || STARTS_WITH(contents, "\x80\x02\x8a\x0a"))
            return convert_in_python(file) ? TENSORS : UNREADABLE;
        if (STARTS_WITH(contents, "\x1f\x8b"))
            return RUN_TRACE;
        unmap(contents);
        file->is_mapped = false;
        if (!read_file(contents, path))
            return UNREADABLE;
    }
    file->is_npy = STARTS_WITH(contents, "\x93NUMPY");
    if (file->is_npy)
        return parse_npy(file) ? TENSORS : UNREADABLE;
    if (looks_like_safetensors(contents))
        return parse_safetensors(&file->parsed, contents, file->name) ? TENSORS : UNREADABLE;
    return kind_of_text(file);
}

void compared_file_free(compared_file *file) {
    tensor_file_free(&file->parsed);
    (file->is_mapped ? unmap : buffer_free)(&file->contents);
}
