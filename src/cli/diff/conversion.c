// Receives the tensors of a file that only Python can load, from _run/conversion.py.
#include "cli/diff/diff.h"

#include <errno.h>

// Each tensor is this record, its shape, its name and its data. Zeros pad the last two to 8 bytes.
typedef struct record {
    char dtype[16];
    uint64_t rank, name_bytes, data_bytes;
} record;

static bool parse_records(compared_file *file) {
    buffer tensors = {0};
    size_t at = 0, size = file->contents.size;
    while (size - at >= sizeof(record)) {
        const record *r = (const void *)(file->contents.bytes + at);
        const size_t length = sizeof *r + 8 * r->rank + r->name_bytes + r->data_bytes;
        sb_stored_tensor x = {
            .type = sb_stored_type_named(r->dtype), .rank = r->rank, .offset = at};
        if (!x.type || length > size - at)
            break;
        x.shape = (const uint64_t *)(r + 1);
        x.name = (const char *)(x.shape + x.rank);
        x.data = x.name + r->name_bytes;
        sb_measure_stored(&x);
        buffer_append(&tensors, &x, sizeof x);
        file->parsed.header.count++;
        at += length;
    }
    file->parsed.header.tensors = ITEMS(tensors, sb_stored_tensor);
    return at == size || fail("Python printed something other than the tensors of %s", file->name);
}

bool convert_in_python(compared_file *file) {
    unmap(&file->contents);
    FILE *converted = tmpfile();
    if (!converted)
        return fail("cannot make a temporary file: %s", strerror(errno));
    const bool ok =
        run_in_python(converted, (const char *const[]){"tensors", file->name, NULL}) == 0 &&
        (map_stream(&file->contents, converted) ||
         fail("cannot map the tensors of %s: %s", file->name, strerror(errno)));
    fclose(converted);
    return ok && parse_records(file);
}
