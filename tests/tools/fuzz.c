// This is libFuzzer's entry for every parser. FUZZ_TARGET names it; scripts/harden has the seeds.
#include "cli/commands.h"
#include "common/files.h"
#include "runtime/device/context.h"
#include "trainer/trainer.h"

// Compares a safetensors file, .npy file, trace or report with itself, and with a valid one.
static void read_for_diff(char *path) {
    setenv("SAMEBITS_PYTHON", "false", 1); // fuzz_traces.py has what Python reads
    command_diff(3, (char *[]){"diff", path, path});
    command_diff(3, (char *[]){"diff", getenv("FUZZ_SOUND"), path});
}

static void read_table_file(char *path, bool multi_label, bool no_header) {
    corpus texts;
    read_corpus(&texts, &(train_settings){.path = path,
                                          .no_header = no_header,
                                          .text_columns = no_header ? "2" : "text",
                                          .label_column = no_header ? "1" : "label",
                                          .multi_label = multi_label});
    corpus_free(&texts);
}

// Reads all that comes before a tensor goes to the device. The trainer's data is not the
// checkpoint's, so restoring ends there.
static void read_checkpoint(void) {
    saved_file file;
    train_settings settings = {.out = "."};
    string_set labels = {0};
    int64_t steps = 0;
    restore_checkpoint(&(trainer){.settings = &settings});
    if (read_saved_file(&file, ".", CHECKPOINT_FILE, "checkpoint") &&
        read_recipe(&settings, file.parsed.metadata, file.path) &&
        read_saved_count(&steps, &file, "best.steps") &&
        find_saved_tensor(&file, "output.bias", SB_SHAPE(4)))
        string_set_from_metadata(&labels, text_member(file.parsed.metadata, "data"));
    string_set_free(&labels);
    saved_file_free(&file);
}

static void read_tuning(const uint8_t *data, size_t size) {
    sb_stored_tuning stored = {{SB_SCHEDULE_CPU, 1, 6, 1, 16}};
    char *text = copy_text((const char *)data, size);
    sb_tuning_parse(&stored, text, size, &(sb_device_info){0});
    if (sb_tuning_error(&stored.tuning) ||
        (stored.tiles[0].item_edge != 0 && sb_tile_error(&stored.tiles[SB_SHAPES_LARGE])))
        abort();
    free(text);
}

// The input is only the JSON of a header, so that a mutation need not keep its length right.
static void read_saved_header(const uint8_t *data, size_t size) {
    buffer contents = {0};
    tensor_file file;
    buffer_append(&contents, &(uint64_t){size}, sizeof(uint64_t));
    buffer_append(&contents, data, size);
    if (parse_safetensors(&file, &contents, "header") && file.header.count > 0 &&
        !sb_safetensors_find(&file.header, file.header.tensors->name))
        abort();
    tensor_file_free(&file);
    buffer_free(&contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *target = checked(getenv("FUZZ_TARGET"));
    char path[] = CHECKPOINT_FILE;
    FILE *file = checked(fopen(path, "wb"));
    fwrite(data, 1, size, file);
    fclose(file);
    if (strcmp(target, "table") == 0)
        read_table_file(path, size % 2, size % 3 == 0);
    else if (strcmp(target, "checkpoint") == 0)
        read_checkpoint();
    else if (strcmp(target, "tuning") == 0)
        read_tuning(data, size);
    else if (strcmp(target, "parameters") == 0)
        read_saved_header(data, size);
    else
        read_for_diff(path);
    return 0;
}
