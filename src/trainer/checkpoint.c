// The number of steps fixes the place in the data and in every random stream, so no other state of
// either needs saving.
#include "trainer/checkpoint.h"

#include "common/files.h"

#include <inttypes.h>

static const char *const suffixes[] = {"", ".first_moment", ".second_moment"};

static sb_tensor state_of(const sb_parameter *p, size_t which) {
    return which == 0 ? p->value : p->moments[which - 1];
}

// What a run that resumes must share with the one that stopped.
static json_t *identity_of(const trainer *t) {
    json_t *identity = saved_metadata("checkpoint", t->settings, t->steps, t->data_digest.hex);
    json_object_set_new(identity, "validation_data", json_string(t->validation_digest.hex));
    return identity;
}

// Covers the metadata and the tensors' bytes.
static sha256_text seal_of(json_t *metadata, const char *data, size_t size) {
    char *text = checked(json_dumps(metadata, JSON_COMPACT | JSON_SORT_KEYS));
    char *both = format_text("%s%s", text, sha256_of(data, size).hex);
    sha256_text seal = sha256_of(both, strlen(both));
    free(text);
    free(both);
    return seal;
}

bool write_checkpoint(const trainer *t) {
    json_t *metadata = identity_of(t);
    json_object_update_new(
        metadata, checked(json_pack("{so so so so so so}", "epoch.possible",
                                    json_sprintf("%" PRId64, t->epoch.possible), "epoch.loss",
                                    json_sprintf("%a", t->epoch.loss), "epoch.correct",
                                    json_sprintf("%" PRId64, t->epoch.correct), "epoch.rows",
                                    json_sprintf("%" PRId64, t->epoch.rows), "best.loss",
                                    json_sprintf("%a", t->best.loss), "best.steps",
                                    json_sprintf("%" PRId64, t->best.steps))));
    safetensors_writer writer = safetensors_begin(metadata);
    bool ok = true;
    for (size_t i = 0; i < sb_parameters_count(t->net.parameters); i++) {
        const sb_parameter *p = sb_parameters_at(t->net.parameters, i);
        for (size_t which = 0; which < COUNT_OF(suffixes); which++)
            ok = ok &&
                 save_tensor(&writer, t->context, p->name, suffixes[which], state_of(p, which));
        if (t->best.weights)
            ok = ok && save_tensor(&writer, t->context, p->name, ".best", t->best.weights[i]);
    }
    json_object_set_new(metadata, "seal",
                        json_string(seal_of(metadata, writer.data.bytes, writer.data.size).hex));
    buffer contents = safetensors_end(&writer);
    char *path = path_in(t->settings->out, CHECKPOINT_FILE);
    ok = ok && write_file_atomically(path, &contents);
    free(path);
    buffer_free(&contents);
    return ok;
}

static bool check_seal(const saved_file *file) {
    const tensor_file *parsed = &file->parsed;
    const char *end = file->contents.bytes + file->contents.size,
               *data = parsed->count ? parsed->tensors[0].data : end;
    const char *seal = metadata_text(parsed, "seal");
    json_t *rest = checked(json_copy(parsed->metadata));
    json_object_del(rest, "seal");
    bool whole = seal && strcmp(seal, seal_of(rest, data, (size_t)(end - data)).hex) == 0;
    json_decref(rest);
    return whole || fail("%s is damaged: its contents do not match its SHA-256", file->path);
}

// Names everything that differs.
static bool check_identity(const trainer *t, const saved_file *file) {
    json_t *identity = identity_of(t), *value = NULL;
    json_object_del(identity, SETTING_PREFIX "steps");
    const char *key = NULL;
    bool same = true;
    json_object_foreach (identity, key, value) {
        const char *saved = metadata_text(&file->parsed, key);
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
    const char *text = metadata_text(&file->parsed, key);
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
                 metadata_text(&file.parsed, "seal"));
    t->epoch.loss = saved_double(&file, "epoch.loss");
    t->best.loss = saved_double(&file, "best.loss");
    if (ok && t->steps > trainer_last_step(t))
        ok = fail("cannot resume: %s is at step %" PRId64
                  ", and --epochs and --max-steps end this run at step %" PRId64,
                  file.path, t->steps, trainer_last_step(t));
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++) {
        const sb_parameter *p = sb_parameters_at(t->net.parameters, i);
        for (size_t which = 0; which < COUNT_OF(suffixes); which++)
            ok = ok && load_tensor(&file, t->context, p->name, suffixes[which], state_of(p, which));
        if (t->best.weights)
            ok = ok && load_tensor(&file, t->context, p->name, ".best", t->best.weights[i]);
    }
    saved_file_free(&file);
    return ok;
}
