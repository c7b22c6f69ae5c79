// An embedding, an LSTM, and a linear layer on its last state. The parameters have PyTorch's names,
// shapes and initial distributions.
#include "trainer/layers.h"
#include "trainer/vocabulary.h"

static float inverse_root(int64_t n) {
    return sb_scalar_divide(1, sb_scalar_sqrt(sb_scalar_from_int(n)));
}

void build_lstm(model_builder *builder) {
    model *m = builder->net;
    const train_settings *s = m->settings;
    m->tokens = tokens_of_words(&m->vocabulary, m->texts);
    int directions = 1 + s->bidirectional;
    int64_t gates = 4 * s->hidden, top = directions * s->hidden,
            classes = string_set_size(&m->labels);
    float bound = inverse_root(s->hidden);
    add_parameter(builder,
                  (parameter_plan){TOKEN_NORMAL, 0, string_set_size(&m->vocabulary), s->embedding},
                  "embedding.weight");
    for (int i = 0; i < s->layers * directions; i++) {
        static const char *const names[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
        const int64_t columns[] = {i < directions ? s->embedding : top, s->hidden, 0, 0};
        for (size_t k = 0; k < COUNT_OF(names); k++)
            add_parameter(builder, (parameter_plan){UNIFORM, bound, gates, columns[k]},
                          "lstm.%s_l%d%s", names[k], i / directions,
                          i % directions ? "_reverse" : "");
    }
    add_parameter(builder, (parameter_plan){UNIFORM, inverse_root(top), classes, top},
                  "output.weight");
    add_parameter(builder, (parameter_plan){UNIFORM, inverse_root(top), classes}, "output.bias");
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

// Also gives the longest.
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
    const sb_rnn_stack stack = {false,   s->bidirectional, (int)s->layers,
                                lengths, pass->dropout,    pass->source};
    sb_node last = sb_tape_recurrent(pass->tape, x, layers, &stack).last_hidden;
    pass->source.offset +=
        (uint64_t)((s->layers - 1) * steps * pass->batch.count * directions * s->hidden);
    return apply_linear(pass, apply_dropout(pass, last));
}
