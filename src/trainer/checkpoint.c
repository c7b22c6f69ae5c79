// Writes and restores checkpoints. The number of steps fixes the position in the data and in every
// random stream, so neither has any other state to save.
#include "common/files.h"
#include "trainer/trainer.h"

#include <inttypes.h>

typedef struct named_tensor {
    char name[96];
    sb_tensor tensor;
} named_tensor;

// Each parameter has its value, Adam's two moments, and with --patience its best value.
static size_t tensors_per_parameter(const trainer *t) {
    return t->best.weights ? 4 : 3;
}

static size_t state_size(const trainer *t) {
    return tensors_per_parameter(t) * sb_parameters_count(t->net.parameters);
}

static named_tensor state_at(const trainer *t, size_t index) {
    static const char *const suffixes[] = {"", ".first_moment", ".second_moment", ".best"};
    const size_t i = index / tensors_per_parameter(t), kind = index % tensors_per_parameter(t);
    const sb_parameter *p = sb_parameters_at(t->net.parameters, i);
    named_tensor x = {.tensor = kind == 0  ? p->value
                                : kind < 3 ? p->moments[kind - 1]
                                           : t->best.weights[i]};
    snprintf(x.name, sizeof x.name, "%s%s", p->name, suffixes[kind]);
    return x;
}

// Returns what a run that resumes must share with the one that stopped.
static json_t *identity_of(const trainer *t) {
    json_t *identity = saved_metadata("checkpoint", t->settings, t->steps, t->data_digest.hex);
    json_object_set_new(identity, "validation_data", json_string(t->validation_digest.hex));
    return identity;
}

// The seal is a SHA-256 that covers the metadata and the tensors' bytes.
static sha256_text seal_of(json_t *metadata, const char *data, size_t size) {
    // Jansson gives NULL for metadata with U+0000, which only a damaged file has.
    char *text = json_dumps(metadata, JSON_COMPACT | JSON_SORT_KEYS);
    char *both = format_text("%s%s", text ? text : "", sha256_of(data, size).hex);
    sha256_text seal = sha256_of(both, strlen(both));
    free(text);
    free(both);
    return seal;
}

bool write_checkpoint(const trainer *t) {
    json_t *metadata = identity_of(t);
    json_object_set_new(metadata, "epoch.loss", json_sprintf("%a", t->epoch.loss));
    json_object_set_new(metadata, "epoch.correct", json_sprintf("%" PRId64, t->epoch.correct));
    json_object_set_new(metadata, "epoch.possible", json_sprintf("%" PRId64, t->epoch.possible));
    json_object_set_new(metadata, "epoch.rows", json_sprintf("%" PRId64, t->epoch.rows));
    json_object_set_new(metadata, "best.loss", json_sprintf("%a", t->best.loss));
    json_object_set_new(metadata, "best.steps", json_sprintf("%" PRId64, t->best.steps));
    tensor_writer writer = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < state_size(t); i++) {
        const named_tensor x = state_at(t, i);
        ok = save_tensor(&writer, t->context, x.name, x.tensor);
    }
    const sha256_text seal = seal_of(metadata, writer.data.bytes, writer.data.size);
    json_object_set_new(metadata, "seal", json_string(seal.hex));
    buffer contents = finish_safetensors(&writer, metadata);
    ok = ok && write_file(t->settings->out, CHECKPOINT_FILE, &contents);
    buffer_free(&contents);
    return ok;
}

static bool check_seal(const saved_file *file) {
    const size_t start = file->parsed.header.data_start;
    const char *seal = text_member(file->parsed.metadata, "seal");
    json_t *rest = checked(json_copy(file->parsed.metadata));
    json_object_del(rest, "seal");
    bool is_intact =
        seal &&
        strcmp(seal,
               seal_of(rest, file->contents.bytes + start, file->contents.size - start).hex) == 0;
    json_decref(rest);
    return is_intact || fail("%s is damaged: its contents do not match its SHA-256", file->path);
}

// Prints every difference between the checkpoint's run and this one.
static bool check_identity(const trainer *t, const saved_file *file) {
    json_t *identity = identity_of(t), *value = NULL;
    json_object_del(identity, SETTING_PREFIX "steps");
    const char *key = NULL;
    bool same = true;
    json_object_foreach (identity, key, value) {
        const char *saved = text_member(file->parsed.metadata, key);
        if (saved && strcmp(saved, json_string_value(value)) == 0)
            continue;
        if (strncmp(key, SETTING_PREFIX, strlen(SETTING_PREFIX)) == 0)
            same = fail("cannot resume: %s was made with %s %.80s, and this run has %s", file->path,
                        key + strlen(SETTING_PREFIX), saved ? saved : "(none)",
                        json_string_value(value));
        else
            same = fail("cannot resume: %s was made with other %s data", file->path,
                        strcmp(key, "data") == 0 ? "training" : "validation");
    }
    json_decref(identity);
    return same;
}

static double saved_double(const saved_file *file, const char *key) {
    const char *text = text_member(file->parsed.metadata, key);
    return text ? strtod(text, NULL) : 0;
}

bool restore_checkpoint(trainer *t) {
    saved_file file;
    bool ok = read_saved_file(&file, t->settings->out, CHECKPOINT_FILE, "checkpoint") &&
              check_seal(&file) && check_identity(t, &file) &&
              read_saved_count(&t->steps, &file, SETTING_PREFIX "steps") &&
              read_saved_count(&t->best.steps, &file, "best.steps") &&
              read_saved_count(&t->epoch.correct, &file, "epoch.correct") &&
              read_saved_count(&t->epoch.possible, &file, "epoch.possible") &&
              read_saved_count(&t->epoch.rows, &file, "epoch.rows");
    if (ok)
        snprintf(t->resumed_from.hex, sizeof t->resumed_from.hex, "%s",
                 text_member(file.parsed.metadata, "seal"));
    t->epoch.loss = saved_double(&file, "epoch.loss");
    t->best.loss = saved_double(&file, "best.loss");
    if (ok && t->steps > trainer_last_step(t))
        ok = fail("cannot resume: %s is at step %" PRId64
                  ", and --epochs and --max-steps end this run at step %" PRId64,
                  file.path, t->steps, trainer_last_step(t));
    for (size_t i = 0; ok && i < state_size(t); i++) {
        const named_tensor x = state_at(t, i);
        ok = load_tensor(&file, t->context, x.name, x.tensor);
    }
    saved_file_free(&file);
    return ok;
}
