// --model cnn follows spaCy's ensemble text classifier: hashed embeddings, a maxout window encoder
// and attention pooling, beside a bag of words. It is TextCatEnsemble.v2, in which a block is a
// maxout of three pieces, layer norm and dropout.
//
// 1. A word, its first character, its last three and its shape each get a hashed embedding, and a
//    block mixes them. An id is the first 64 bits of the feature's SHA-256, so there is no
//    vocabulary.
// 2. Each layer adds a block over the word and its two neighbours.
// 3. Parametric attention pools the text, and one more block is added.
// 4. A linear layer reads that vector, and the class scores of a hashed bag of words.
#include "common/text.h"
#include "trainer/layers.h"

#include <utf8proc.h>

enum { WORD, PREFIX, SUFFIX, SHAPE, FEATURES };
enum { PIECES = 3, WINDOW = 1, SUFFIX_CHARACTERS = 3, LONGEST_RUN = 4 };

#define EPSILON 1e-8F

static const struct {
    const char *name;
    int64_t rows;
} tables[FEATURES] = {{"word", 4000}, {"prefix", 500}, {"suffix", 1000}, {"shape", 500}};

// An id is the first 64 bits of the SHA-256, as its low and its high half.
static void hash_feature(int32_t id[2], const char *text, size_t length) {
    sha256_text digest = sha256_of(text, length);
    digest.hex[16] = 0;
    uint64_t bits = strtoull(digest.hex, NULL, 16);
    id[0] = (int32_t)(uint32_t)bits;
    id[1] = (int32_t)(uint32_t)(bits >> 32);
}

// Fills ids [FEATURES, 2]. A word's shape has d for a digit and x for anything else, and keeps at
// most LONGEST_RUN of either in a row.
static void describe_word(int32_t *ids, const char *word) {
    const char *starts[SUFFIX_CHARACTERS] = {word, word, word}, *second = word;
    next_character(&second);
    buffer shape = {0};
    size_t count = 0, run = 0;
    for (const char *at = word; *at; count++) {
        starts[count % SUFFIX_CHARACTERS] = at;
        char kind = utf8proc_category(next_character(&at)) == UTF8PROC_CATEGORY_ND ? 'd' : 'x';
        run = shape.size > 0 && shape.bytes[shape.size - 1] == kind ? run + 1 : 1;
        buffer_append(&shape, &kind, run <= LONGEST_RUN);
    }
    const char *suffix = starts[count % SUFFIX_CHARACTERS];
    const char *const texts[FEATURES] = {word, word, suffix, shape.bytes};
    const size_t lengths[FEATURES] = {strlen(word), (size_t)(second - word), strlen(suffix),
                                      shape.size};
    for (size_t f = 0; f < FEATURES; f++)
        hash_feature(ids + 2 * f, texts[f], lengths[f]);
    buffer_free(&shape);
}

static void add_maxout(model_builder *builder, const char *name, int64_t in) {
    int64_t width = builder->net->settings->embedding, out = PIECES * width;
    float bound = sb_scalar_sqrt(sb_scalar_divide(6, sb_scalar_from_int(in + out)));
    add_parameter(builder, UNIFORM, bound, out, in, "%s.weight", name);
    add_parameter(builder, CONSTANT, 0, out, 0, "%s.bias", name);
    add_parameter(builder, CONSTANT, 1, width, 0, "%s.norm.weight", name);
    add_parameter(builder, CONSTANT, 0, width, 0, "%s.norm.bias", name);
}

void build_cnn(model_builder *builder) {
    model *m = builder->net;
    const string_set *words = &m->texts->words;
    m->tokens = allocate((size_t)string_set_size(words) * FEATURES * 2, sizeof *m->tokens);
    for (int32_t w = 0; w < string_set_size(words); w++)
        describe_word(m->tokens + (size_t)w * FEATURES * 2, string_set_at(words, w));

    int64_t width = m->settings->embedding, classes = string_set_size(&m->labels);
    for (int f = 0; f < FEATURES; f++)
        add_parameter(builder, UNIFORM, 0.1F, tables[f].rows, width, "embed.%s", tables[f].name);
    add_maxout(builder, "mix", FEATURES * width);
    for (int layer = 0; layer < m->settings->layers; layer++) {
        char *name = format_text("encode.%d", layer);
        add_maxout(builder, name, (2 * WINDOW + 1) * width);
        free(name);
    }
    add_parameter(builder, UNIFORM, 0.1F, width, 0, "attention.query");
    add_maxout(builder, "pooled", width);
    add_parameter(builder, CONSTANT, 0, m->settings->buckets, classes, "bag.weight");
    add_parameter(builder, CONSTANT, 0, classes, 0, "bag.bias");
    add_parameter(builder, CONSTANT, 0, classes, classes + width, "output.weight");
    add_parameter(builder, CONSTANT, 0, classes, 0, "output.bias");
}

static sb_node apply_maxout(model_pass *pass, sb_node x) {
    sb_tape *tape = pass->tape;
    int64_t rows = sb_tape_value(tape, x).shape[0];
    x = sb_tape_reshape(tape, apply_linear(pass, x),
                        SB_SHAPE(rows, PIECES, pass->net->settings->embedding));
    x = sb_tape_maxout(tape, x, 1);
    sb_node weight = next_parameter(pass);
    return apply_dropout(pass, sb_tape_layer_norm(tape, x, weight, next_parameter(pass), EPSILON));
}

// Makes the model's segments, and returns the ids [FEATURES, words, 2].
static sb_tensor upload_batch(model_pass *pass) {
    model *m = pass->net;
    int32_t *lengths = allocate((size_t)pass->batch.count, sizeof *lengths);
    size_t total = 0;
    for (int32_t i = 0; i < pass->batch.count; i++)
        total += (size_t)(lengths[i] = (int32_t)model_word_count(m, pass->batch.rows[i]));
    sb_segments_destroy(m->segments);
    sb_status status =
        sb_segments_create(&m->segments, sb_tape_context(pass->tape), lengths, pass->batch.count);
    sb_tape_record(pass->tape, status, &(sb_tape_entry){0});
    int32_t *ids = allocate(FEATURES * total * 2, sizeof *ids), *to = ids;
    for (size_t f = 0; f < FEATURES; f++) {
        for (int32_t i = 0; i < pass->batch.count; i++) {
            const int32_t *words =
                corpus_words(m->texts, corpus_example(m->texts, pass->batch.rows[i]));
            for (int32_t w = 0; w < lengths[i]; w++, to += 2)
                memcpy(to, m->tokens + ((size_t)words[w] * FEATURES + f) * 2, 2 * sizeof *to);
        }
    }
    sb_tensor tensor =
        upload_to_tape(pass->tape, SB_INT32, ids, SB_SHAPE(FEATURES, (int64_t)total, 2));
    free(ids);
    free(lengths);
    return tensor;
}

sb_node run_cnn(model_pass *pass) {
    sb_tape *tape = pass->tape;
    sb_tensor ids = upload_batch(pass);
    const sb_segments *texts = pass->net->segments;
    sb_node embedded[FEATURES];
    for (int f = 0; f < FEATURES; f++)
        embedded[f] =
            sb_tape_hash_embed(tape, next_parameter(pass), sb_select(ids, 0, f), (uint32_t)f);
    sb_node x = apply_maxout(pass, sb_tape_join(tape, embedded, FEATURES, 1));
    for (int layer = 0; layer < pass->net->settings->layers; layer++)
        x = sb_tape_add(tape, x, apply_maxout(pass, sb_tape_seq2col(tape, x, WINDOW, texts)));
    x = sb_tape_segment_sum(
        tape, sb_tape_parametric_attention(tape, x, next_parameter(pass), texts), texts);
    x = sb_tape_add(tape, x, apply_maxout(pass, x));

    sb_node weight = next_parameter(pass);
    sb_node bag = sb_tape_sparse_linear(tape, weight, next_parameter(pass), sb_select(ids, 0, WORD),
                                        SB_NONE, texts);
    bag = pass->net->settings->multi_label ? sb_tape_sigmoid(tape, bag)
                                           : sb_tape_softmax(tape, bag, 1);
    return apply_linear(pass, sb_tape_join(tape, (sb_node[]){bag, x}, 2, 1));
}
