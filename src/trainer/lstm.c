// --model lstm is an embedding, an LSTM, and a linear layer on its last state. The parameters have
// PyTorch's names, shapes and initial distributions. Dropout acts on the embeddings, between
// layers, and on the last state.
#include "trainer/layers.h"

typedef struct counted_word {
    const char *text;
    int64_t count;
} counted_word;

static int by_count_then_bytes(const void *left, const void *right) {
    const counted_word *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count ? -1 : 1) : strcmp(a->text, b->text);
}

// Returns <pad>, <unk>, and then the words that the rows hold at least `min_count` times. The most
// frequent come first, and equally frequent ones are in the order of their bytes.
static string_set build_vocabulary(const corpus *texts, row_list training, int64_t min_count) {
    size_t count = (size_t)string_set_size(&texts->words);
    counted_word *words = allocate(count, sizeof *words);
    for (size_t w = 0; w < count; w++)
        words[w].text = string_set_at(&texts->words, (int32_t)w);
    for (int32_t i = 0; i < training.count; i++) {
        const example *row = corpus_example(texts, training.rows[i]);
        for (size_t w = 0; w < row->word_count; w++)
            words[corpus_words(texts, row)[w]].count++;
    }
    qsort(words, count, sizeof *words, by_count_then_bytes);
    string_set vocabulary = {0};
    string_set_add(&vocabulary, "<pad>");
    string_set_add(&vocabulary, "<unk>");
    for (size_t w = 0; w < count && words[w].count >= min_count; w++)
        string_set_add(&vocabulary, words[w].text);
    free(words);
    return vocabulary;
}

static float inverse_root(int64_t n) {
    return sb_scalar_divide(1, sb_scalar_sqrt(sb_scalar_from_int(n)));
}

void build_lstm(model_builder *builder) {
    model *m = builder->net;
    const train_settings *s = m->settings;
    if (!builder->file)
        m->vocabulary = build_vocabulary(m->texts, builder->training, s->min_count);
    const string_set *words = &m->texts->words;
    m->tokens = allocate((size_t)string_set_size(words), sizeof *m->tokens);
    for (int32_t w = 0; w < string_set_size(words); w++) {
        const int32_t token = string_set_find(&m->vocabulary, string_set_at(words, w));
        m->tokens[w] = token < 0 ? UNKNOWN_TOKEN : token;
    }

    int directions = 1 + s->bidirectional;
    int64_t gates = 4 * s->hidden, state_width = directions * s->hidden,
            classes = string_set_size(&m->labels);
    float bound = inverse_root(s->hidden);
    add_parameter(builder, TOKEN_NORMAL, 0, string_set_size(&m->vocabulary), s->embedding,
                  "embedding.weight");
    for (int i = 0; i < s->layers * directions; i++) {
        static const char *const names[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
        const int64_t columns[] = {i < directions ? s->embedding : state_width, s->hidden, 0, 0};
        for (size_t k = 0; k < COUNT_OF(names); k++)
            add_parameter(builder, UNIFORM, bound, gates, columns[k], "lstm.%s_l%d%s", names[k],
                          i / directions, i % directions ? "_reverse" : "");
    }
    add_parameter(builder, UNIFORM, inverse_root(state_width), classes, state_width,
                  "output.weight");
    add_parameter(builder, UNIFORM, inverse_root(state_width), classes, 0, "output.bias");
}

int32_t *lstm_tokens(const model *m, row_list batch, size_t steps) {
    size_t rows = (size_t)batch.count;
    int32_t *tokens = allocate(steps * rows, sizeof *tokens);
    for (size_t i = 0; i < rows; i++) {
        const int32_t *words = corpus_words(m->texts, corpus_example(m->texts, batch.rows[i]));
        size_t length = model_word_count(m, batch.rows[i]),
               first = m->settings->padding == PAD_FRONT ? steps - length : 0;
        for (size_t w = 0; w < length; w++)
            tokens[(first + w) * rows + i] = m->tokens[words[w]];
    }
    return tokens;
}

// Uploads the lengths of the batch's texts, and also gives the longest.
static sb_tensor upload_lengths(const model_pass *pass, int64_t *longest) {
    int32_t *lengths = allocate((size_t)pass->batch.count, sizeof *lengths);
    *longest = 0;
    for (int32_t i = 0; i < pass->batch.count; i++) {
        lengths[i] = (int32_t)model_word_count(pass->net, pass->batch.rows[i]);
        *longest = lengths[i] > *longest ? lengths[i] : *longest;
    }
    sb_tensor tensor = upload_to_tape(pass->tape, SB_INT32, lengths, SB_SHAPE(pass->batch.count));
    free(lengths);
    return tensor;
}

sb_node run_lstm(model_pass *pass) {
    const train_settings *s = pass->net->settings;
    int64_t steps = s->max_tokens, directions = 1 + s->bidirectional;
    sb_tensor lengths = s->padding == PAD_NONE ? upload_lengths(pass, &steps) : SB_NONE;
    int32_t *tokens = lstm_tokens(pass->net, pass->batch, (size_t)steps);
    sb_tensor indices =
        upload_to_tape(pass->tape, SB_INT32, tokens, SB_SHAPE(steps, pass->batch.count));
    free(tokens);

    sb_node x = apply_dropout(
        pass, sb_tape_embedding(pass->tape, next_parameter(pass), indices, PADDING_TOKEN));
    sb_rnn_layer layers[2 * MAX_LAYERS] = {0};
    for (sb_rnn_layer *layer = layers; layer < layers + s->layers * directions; layer++) {
        layer->input_weight = next_parameter(pass);
        layer->hidden_weight = next_parameter(pass);
        layer->input_bias = next_parameter(pass);
        layer->hidden_bias = next_parameter(pass);
    }
    const sb_rnn_stack stack = {.bidirectional = s->bidirectional,
                                .layers = (int)s->layers,
                                .lengths = lengths,
                                .dropout = pass->dropout,
                                .source = pass->source};
    sb_node last = sb_tape_recurrent(pass->tape, x, layers, &stack).last_hidden;
    // The random stream moves past the dropout between the layers.
    pass->source.offset +=
        (uint64_t)((s->layers - 1) * steps * pass->batch.count * directions * s->hidden);
    return apply_linear(pass, apply_dropout(pass, last));
}
