#include "common/tensor_file.h"

bool parse_safetensors(tensor_file *file, const buffer *contents, const char *name) {
    *file = (tensor_file){0};
    sb_safetensors *header = &file->header;
    FILE *stream = checked(fmemopen(contents->bytes, contents->size, "rb"));
    const sb_status status = sb_safetensors_read(header, stream, contents->size, SB_NAMES_IN_UTF8);
    fclose(stream);
    checked(status == SB_ERROR_MEMORY ? NULL : header);
    if (status != SB_OK)
        return fail("%s %s", name, header->error);
    for (size_t i = 0; i < header->count; i++)
        header->tensors[i].data = contents->bytes + header->data_start + header->tensors[i].offset;
    file->metadata = header->metadata_count ? json_object() : NULL;
    for (size_t i = 0; i < header->metadata_count; i++)
        json_object_set_new_nocheck(file->metadata, header->metadata[i].key,
                                    json_string_nocheck(header->metadata[i].value));
    return true;
}

void tensor_file_free(tensor_file *file) {
    sb_safetensors_free(&file->header);
    json_decref(file->metadata);
}

void *add_tensor(tensor_writer *writer, const char *name, sb_tensor form) {
    static const char *const type_names[] = {
        [SB_FLOAT32] = "F32", [SB_INT32] = "I32",  [SB_FLOAT16] = "F16", [SB_BFLOAT16] = "BF16",
        [SB_BOOL] = "BOOL",   [SB_UINT8] = "U8",   [SB_INT8] = "I8",     [SB_INT16] = "I16",
        [SB_INT64] = "I64",   [SB_FLOAT64] = "F64"};
    sb_stored_tensor tensor = {
        .name = format_text("%s", name),
        .type = sb_stored_type_named(type_names[form.dtype]),
        .rank = (size_t)form.rank,
        .shape = memcpy(allocate(1, sizeof form.shape), form.shape, sizeof form.shape)};
    sb_measure_stored(&tensor);
    buffer_append(&writer->tensors, &tensor, sizeof tensor);
    return buffer_append(&writer->data, NULL, tensor.bytes);
}

buffer finish_safetensors(tensor_writer *writer, json_t *metadata) {
    sb_safetensors header = {.tensors = ITEMS(writer->tensors, sb_stored_tensor),
                             .count = writer->tensors.size / sizeof(sb_stored_tensor),
                             .metadata =
                                 allocate(json_object_size(metadata), sizeof(sb_metadata_entry))};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (metadata, key, value)
        header.metadata[header.metadata_count++] =
            (sb_metadata_entry){.key = key, .value = json_string_value(value)};
    buffer contents = {0};
    contents.bytes = checked(sb_safetensors_write(&header, SB_HEADER_SORTED, &contents.size));
    buffer_append(&contents, writer->data.bytes, writer->data.size);
    for (size_t i = 0; i < header.count; i++) {
        free((void *)header.tensors[i].name);
        free((void *)header.tensors[i].shape);
    }
    sb_safetensors_free(&header);
    buffer_free(&writer->data);
    json_decref(metadata);
    return contents;
}
