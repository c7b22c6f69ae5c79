// The tape itself: it records ops as they run, and replays them backward for their gradients.
#include "nn/support.h"

typedef struct tape_node {
    sb_tensor value;
    sb_tensor gradient; // a variable brings its own, and any other comes from the pool
    bool is_variable, needs_gradient, has_gradient;
    size_t producer; // the number of the record that made it, from 1; 0 for a leaf
} tape_node;

typedef struct tape_record {
    sb_backward backward;
    sb_node inputs[SB_TAPE_MAX_INPUTS], first_output;
    int output_count;
    void *saved;
} tape_record;

struct sb_tape {
    sb_context *context;
    sb_status status;
    sb_list nodes, records, tensors;
    sb_list variables;   // of sb_node
    sb_list collections; // of sb_parameters *, which the tape retains; they outlast a reset
};

static tape_node *node_at(const sb_tape *tape, sb_node node) {
    return node > 0 && (size_t)node <= tape->nodes.count ? (tape_node *)tape->nodes.items + node - 1
                                                         : NULL;
}

// Keeps the first failure, and returns whether the tape is still sound.
static bool keep_status(sb_tape *tape, sb_status status) {
    if (tape->status == SB_OK)
        tape->status = status;
    return tape->status == SB_OK;
}

static void *append(sb_tape *tape, sb_list *list, size_t item_size) {
    void *item = tape->status == SB_OK ? sb_list_append(list, item_size) : NULL;
    if (!item)
        keep_status(tape, sb_out_of_memory(sb_tape_context(tape)));
    return item;
}

sb_status sb_tape_create(sb_tape **tape, sb_context *context) {
    if (!tape || !context)
        return sb_context_fail(context, SB_ERROR_ARGUMENT, "sb_tape_create: an argument is NULL");
    *tape = calloc(1, sizeof **tape);
    if (!*tape)
        return sb_out_of_memory(context);
    (*tape)->context = context;
    return SB_OK;
}

static void drop_gradient(sb_tape *tape, tape_node *node) {
    if (!node->is_variable && sb_is_present(node->gradient))
        sb_tensor_release(tape->context, &node->gradient);
    node->has_gradient = false;
}

static sb_parameters **collections_of(const sb_tape *tape) {
    return tape->collections.items;
}

// A destroyed collection has no parameters left.
static void forget_destroyed_collections(sb_tape *tape) {
    size_t kept = 0;
    for (size_t i = 0; i < tape->collections.count; i++) {
        if (sb_parameters_count(collections_of(tape)[i]) > 0)
            collections_of(tape)[kept++] = collections_of(tape)[i];
        else
            sb_parameters_release(collections_of(tape)[i]);
    }
    tape->collections.count = kept;
}

void sb_tape_reset(sb_tape *tape) {
    forget_destroyed_collections(tape);
    tape->variables.count = 0;
    for (; tape->nodes.count > 0; tape->nodes.count--)
        drop_gradient(tape, node_at(tape, (sb_node)tape->nodes.count));
    while (tape->records.count > 0)
        free(((tape_record *)tape->records.items)[--tape->records.count].saved);
    while (tape->tensors.count > 0)
        sb_tensor_release(tape->context, (sb_tensor *)tape->tensors.items + --tape->tensors.count);
    tape->status = SB_OK;
}

void sb_tape_destroy(sb_tape *tape) {
    if (!tape)
        return;
    sb_tape_reset(tape);
    for (size_t i = 0; i < tape->collections.count; i++)
        sb_parameters_release(collections_of(tape)[i]);
    free(tape->collections.items);
    free(tape->variables.items);
    free(tape->nodes.items);
    free(tape->records.items);
    free(tape->tensors.items);
    free(tape);
}

sb_status sb_tape_status(const sb_tape *tape) {
    return tape->status;
}
sb_context *sb_tape_context(const sb_tape *tape) {
    return tape->status == SB_OK ? tape->context : NULL;
}

sb_tensor sb_tape_value(const sb_tape *tape, sb_node node) {
    const tape_node *found = node_at(tape, node);
    if (found)
        return found->value;
    return node == SB_NO_NODE
               ? SB_NONE
               : (sb_tensor){.dtype = SB_FLOAT32, .flaw = "the node is not on the tape"};
}

sb_tensor sb_tape_tensor(sb_tape *tape, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor *tensor = append(tape, &tape->tensors, sizeof *tensor);
    return tensor && keep_status(tape, sb_tensor_create(tape->context, tensor, dtype, rank, shape))
               ? *tensor
               : SB_NONE;
}

static sb_node add_node(sb_tape *tape, tape_node node) {
    // The tape's ops read shapes before the library checks them, so a view does that here.
    const char *error = sb_broadcast(node.value, node.value.rank, node.value.shape).flaw;
    if (error)
        keep_status(tape, sb_context_fail(sb_tape_context(tape), SB_ERROR_ARGUMENT,
                                          "a tensor on the tape is not usable: %s", error));
    tape_node *slot = append(tape, &tape->nodes, sizeof *slot);
    if (!slot)
        return SB_NO_NODE;
    *slot = node;
    return (sb_node)tape->nodes.count;
}

sb_node sb_tape_constant(sb_tape *tape, sb_tensor value) {
    return sb_is_present(value) ? add_node(tape, (tape_node){.value = value}) : SB_NO_NODE;
}

static sb_node variable_at(const sb_tape *tape, size_t index) {
    return ((const sb_node *)tape->variables.items)[index];
}

static sb_node variable_with(const sb_tape *tape, sb_tensor gradient) {
    for (size_t i = 0; i < tape->variables.count; i++) {
        const tape_node *other = node_at(tape, variable_at(tape, i));
        if (other->gradient.buffer == gradient.buffer && other->gradient.offset == gradient.offset)
            return variable_at(tape, i);
    }
    return SB_NO_NODE;
}

sb_node sb_tape_variable(sb_tape *tape, sb_tensor value, sb_tensor gradient) {
    bool fits = gradient.dtype == SB_FLOAT32 && sb_is_dense(gradient) &&
                gradient.rank == value.rank &&
                memcmp(gradient.shape, value.shape, (size_t)gradient.rank * sizeof(int64_t)) == 0;
    if (!fits)
        keep_status(tape, sb_context_refuse(
                              sb_tape_context(tape),
                              gradient.dtype == SB_FLOAT32 ? SB_CAUSE_SHAPE : SB_CAUSE_DTYPE,
                              "sb_tape_variable: the gradient must be a dense float tensor of "
                              "the value's shape"));
    // A variable that is used twice is one node, so that its gradients add up.
    const sb_node known = sb_element_count(value) > 0 ? variable_with(tape, gradient) : SB_NO_NODE;
    if (known != SB_NO_NODE)
        return known;
    const sb_node node = add_node(tape, (tape_node){.value = value,
                                                    .gradient = gradient,
                                                    .is_variable = true,
                                                    .needs_gradient = true});
    sb_node *listed = append(tape, &tape->variables, sizeof *listed);
    return listed ? *listed = node : SB_NO_NODE;
}

static void remember_collection(sb_tape *tape, sb_parameters *collection) {
    for (size_t i = 0; i < tape->collections.count; i++)
        if (collections_of(tape)[i] == collection)
            return;
    sb_parameters **slot = append(tape, &tape->collections, sizeof(sb_parameters *));
    if (slot)
        *slot = sb_parameters_retain(collection);
}

sb_node sb_tape_parameter(sb_tape *tape, const sb_parameter *parameter) {
    if (!parameter)
        return SB_NO_NODE;
    if (parameter->collection)
        remember_collection(tape, parameter->collection);
    return sb_tape_variable(tape, parameter->value, parameter->gradient);
}

sb_node sb_tape_record(sb_tape *tape, sb_status status, const sb_tape_entry *entry) {
    tape_record *record =
        keep_status(tape, status) ? append(tape, &tape->records, sizeof *record) : NULL;
    if (!record)
        return SB_NO_NODE;
    *record =
        (tape_record){.backward = entry->backward, .first_output = (sb_node)tape->nodes.count + 1};
    bool needs_gradient = false;
    for (int i = 0; i < SB_TAPE_MAX_INPUTS; i++) {
        const tape_node *input = node_at(tape, record->inputs[i] = entry->inputs[i]);
        needs_gradient |= input && input->needs_gradient && entry->backward;
    }
    if (entry->saved_size > 0) {
        record->saved = malloc(entry->saved_size);
        if (record->saved)
            memcpy(record->saved, entry->saved, entry->saved_size);
        else
            keep_status(tape, sb_out_of_memory(tape->context));
    }
    for (; record->output_count < SB_TAPE_MAX_OUTPUTS &&
           sb_is_present(entry->outputs[record->output_count]);
         record->output_count++)
        add_node(tape, (tape_node){.value = entry->outputs[record->output_count],
                                   .needs_gradient = needs_gradient,
                                   .producer = tape->records.count});
    return tape->status == SB_OK ? record->first_output : SB_NO_NODE;
}

// Chooses where a contribution to the node's gradient goes. The first is written to the gradient. A
// later one goes to a new tensor, which the caller adds and releases.
static sb_status claim_gradient(sb_tape *tape, tape_node *node, sb_tensor *destination,
                                bool *is_extra) {
    *is_extra = node->has_gradient;
    if (*is_extra)
        return sb_tensor_create(tape->context, destination, SB_FLOAT32, node->value.rank,
                                node->value.shape);
    if (!node->is_variable)
        SB_TRY(sb_tensor_create(tape->context, &node->gradient, SB_FLOAT32, node->value.rank,
                                node->value.shape));
    node->has_gradient = true;
    *destination = node->gradient;
    return SB_OK;
}

static void replay(sb_tape *tape, const tape_record *record) {
    sb_tape_step step = {.tape = tape, .context = tape->context, .saved = record->saved};
    bool reached = false;
    for (int o = 0; o < record->output_count; o++) {
        const tape_node *output = node_at(tape, record->first_output + o);
        step.outputs[o] = output->value;
        step.d_outputs[o] = output->gradient;
        reached |= output->has_gradient;
    }
    if (!reached)
        return;
    bool is_extra[SB_TAPE_MAX_INPUTS] = {false};
    for (int i = 0; i < SB_TAPE_MAX_INPUTS; i++) {
        tape_node *input = node_at(tape, record->inputs[i]);
        step.inputs[i] = sb_tape_value(tape, record->inputs[i]);
        if (input && input->needs_gradient && tape->status == SB_OK)
            keep_status(tape, claim_gradient(tape, input, &step.d_inputs[i], &is_extra[i]));
    }
    if (tape->status == SB_OK)
        keep_status(tape, record->backward(&step));
    for (int i = 0; i < SB_TAPE_MAX_INPUTS; i++) {
        if (!is_extra[i])
            continue;
        sb_tensor total = node_at(tape, record->inputs[i])->gradient;
        keep_status(tape, sb_add(sb_tape_context(tape), total, total, step.d_inputs[i]));
        sb_tensor_release(tape->context, &step.d_inputs[i]);
    }
    for (int o = 0; o < record->output_count; o++)
        drop_gradient(tape, node_at(tape, record->first_output + o));
}

// The state of a record in the depth-first search from the loss, which finishes each record after
// those of its inputs. The way back is kept here, and not on the stack, since a recurrent model can
// be millions of ops deep.
typedef struct visit {
    size_t came_from, finished_before; // numbers of records, from 1
    int next_input;
    bool has_started;
} visit;

// Replays in the reverse of that finishing order. Gradients therefore add up in an order that
// depends on the graph alone, and not on the order of recording.
static void replay_by_graph(sb_tape *tape, const tape_node *loss) {
    const tape_record *records = tape->records.items;
    visit *visits = calloc(tape->records.count + 1, sizeof *visits);
    if (!visits) {
        keep_status(tape, sb_out_of_memory(tape->context));
        return;
    }
    size_t finished = 0;
    for (size_t at = loss->producer; at != 0;) {
        visit *here = &visits[at];
        here->has_started = true;
        if (here->next_input == SB_TAPE_MAX_INPUTS) {
            here->finished_before = finished;
            finished = at;
            at = here->came_from;
            continue;
        }
        const tape_node *input = node_at(tape, records[at - 1].inputs[here->next_input++]);
        if (input && input->producer != 0 && !visits[input->producer].has_started) {
            visits[input->producer].came_from = at;
            at = input->producer;
        }
    }
    for (; finished != 0 && tape->status == SB_OK; finished = visits[finished].finished_before)
        replay(tape, &records[finished - 1]);
    free(visits);
}

typedef enum parameter_use { NOT_ON_TAPE, NOT_REACHED, REACHED } parameter_use;

// A variable that is a view of the parameter counts as a use of it.
static parameter_use use_of(const sb_tape *tape, const sb_parameter *parameter) {
    parameter_use use = NOT_ON_TAPE;
    for (size_t i = 0; i < tape->variables.count && use != REACHED; i++) {
        const tape_node *variable = node_at(tape, variable_at(tape, i));
        if (variable->gradient.buffer == parameter->gradient.buffer)
            use = variable->has_gradient ? REACHED : NOT_REACHED;
    }
    return use;
}

static void let_unused_parameters_rest(sb_tape *tape, sb_parameters *collection) {
    // Two models may alternate on one tape before either is updated, so the pass of one must not
    // clear what the other's optimiser has yet to apply.
    bool is_covered = sb_parameters_were_updated(collection);
    for (size_t i = 0; i < sb_parameters_count(collection) && !is_covered; i++)
        is_covered = use_of(tape, sb_parameters_at(collection, i)) != NOT_ON_TAPE;
    for (size_t i = 0; i < sb_parameters_count(collection) && is_covered; i++) {
        const sb_parameter *parameter = sb_parameters_at(collection, i);
        const parameter_use use = use_of(tape, parameter);
        sb_parameters_set_resting(collection, i, use != REACHED);
        if (use == NOT_ON_TAPE)
            keep_status(tape, sb_fill(sb_tape_context(tape), parameter->gradient, 0));
    }
}

sb_status sb_tape_backward(sb_tape *tape, sb_node loss) {
    SB_TRY(tape->status);
    tape_node *root = node_at(tape, loss);
    if (!root || sb_element_count(root->value) != 1)
        return sb_context_refuse(
            tape->context, root ? SB_CAUSE_SHAPE : SB_CAUSE_VALUE,
            "sb_tape_backward: the loss must be a node on the tape with one element");
    for (sb_node node = 1; node_at(tape, node); node++)
        drop_gradient(tape, node_at(tape, node));
    sb_tensor seed = SB_NONE;
    bool is_extra = false;
    if (root->needs_gradient && keep_status(tape, claim_gradient(tape, root, &seed, &is_extra)))
        keep_status(tape, sb_fill(tape->context, seed, 1));
    replay_by_graph(tape, root);
    for (size_t i = 0; i < tape->variables.count; i++) {
        const tape_node *variable = node_at(tape, variable_at(tape, i));
        if (!variable->has_gradient)
            keep_status(tape, sb_fill(sb_tape_context(tape), variable->gradient, 0));
    }
    for (size_t i = 0; i < tape->collections.count && tape->status == SB_OK; i++)
        let_unused_parameters_rest(tape, collections_of(tape)[i]);
    return tape->status;
}
