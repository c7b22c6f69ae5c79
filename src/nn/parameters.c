// Keeps a collection of named parameters, and updates or clips them all at once.
#include "nn/support.h"

enum { VALUES, GRADIENTS, FIRST_MOMENTS, SECOND_MOMENTS, COLUMNS };
typedef enum optimizer { ADAM, SGD } optimizer;

// An entry is allocated with its name behind it.
typedef struct entry {
    sb_parameter parameter;
    bool rests;
} entry;

struct sb_parameters {
    sb_context *context;
    sb_list list; // of entry *
    // The columns repeat the parameters' tensors as arrays, which the ops over many tensors take.
    sb_list columns[COLUMNS];
    size_t references;
    bool were_updated;
};

sb_status sb_parameters_create(sb_parameters **parameters, sb_context *context) {
    if (!parameters || !context)
        return sb_context_refuse(context, SB_CAUSE_VALUE,
                                 "sb_parameters_create: an argument is NULL");
    *parameters = calloc(1, sizeof **parameters);
    if (!*parameters)
        return sb_out_of_memory(context);
    (*parameters)->context = context;
    (*parameters)->references = 1;
    return SB_OK;
}

sb_parameters *sb_parameters_retain(sb_parameters *parameters) {
    parameters->references++;
    return parameters;
}

void sb_parameters_release(sb_parameters *parameters) {
    if (--parameters->references == 0)
        free(parameters);
}

static entry *entry_at(const sb_parameters *parameters, size_t index) {
    return ((entry **)parameters->list.items)[index];
}

static void free_entry(sb_context *context, entry *owner) {
    sb_parameter *parameter = &owner->parameter;
    sb_tensor_release(context, &parameter->value);
    sb_tensor_release(context, &parameter->gradient);
    sb_tensor_release(context, &parameter->moments[0]);
    sb_tensor_release(context, &parameter->moments[1]);
    free(owner);
}

void sb_parameters_destroy(sb_parameters *parameters) {
    if (!parameters)
        return;
    for (size_t i = 0; i < parameters->list.count; i++)
        free_entry(parameters->context, entry_at(parameters, i));
    free(parameters->list.items);
    for (int t = 0; t < COLUMNS; t++)
        free(parameters->columns[t].items);
    *parameters = (sb_parameters){.references = parameters->references};
    sb_parameters_release(parameters);
}

size_t sb_parameters_count(const sb_parameters *parameters) {
    return parameters->list.count;
}

const sb_parameter *sb_parameters_at(const sb_parameters *parameters, size_t index) {
    return index < parameters->list.count ? &entry_at(parameters, index)->parameter : NULL;
}

static sb_status allocate_and_append(sb_parameters *parameters, entry *added, int rank,
                                     const int64_t *shape) {
    sb_parameter *parameter = &added->parameter;
    sb_tensor *tensors[] = {&parameter->value, &parameter->gradient, &parameter->moments[0],
                            &parameter->moments[1]};
    for (int t = 0; t < COLUMNS; t++) {
        SB_TRY(sb_tensor_create(parameters->context, tensors[t], SB_FLOAT32, rank, shape));
        SB_TRY(sb_fill(parameters->context, *tensors[t], 0));
        // An earlier failure may have left a tensor at the end of the column.
        parameters->columns[t].count = parameters->list.count;
        sb_tensor *copy = sb_list_append(&parameters->columns[t], sizeof *copy);
        if (!copy)
            return sb_out_of_memory(parameters->context);
        *copy = *tensors[t];
    }
    entry **slot = sb_list_append(&parameters->list, sizeof(entry *));
    if (!slot)
        return sb_out_of_memory(parameters->context);
    *slot = added;
    return SB_OK;
}

sb_status sb_parameters_add(sb_parameters *parameters, const sb_parameter **parameter,
                            const char *name, int rank, const int64_t *shape) {
    sb_context *context = parameters->context;
    if (!parameter || !name)
        return sb_context_refuse(context, SB_CAUSE_VALUE, "sb_parameters_add: an argument is NULL");
    *parameter = NULL;
    for (size_t i = 0; i < parameters->list.count; i++)
        if (strcmp(sb_parameters_at(parameters, i)->name, name) == 0)
            return sb_context_refuse(context, SB_CAUSE_VALUE,
                                     "sb_parameters_add: the name \"%s\" is taken", name);
    entry *added = calloc(1, sizeof *added + strlen(name) + 1);
    if (!added)
        return sb_out_of_memory(context);
    added->parameter.name = memcpy(added + 1, name, strlen(name) + 1);
    added->parameter.collection = parameters;
    sb_status status = allocate_and_append(parameters, added, rank, shape);
    if (status == SB_OK)
        *parameter = &added->parameter;
    else
        free_entry(context, added);
    return status;
}

sb_context *sb_parameters_context(const sb_parameters *parameters) {
    return parameters->context;
}

void sb_parameters_set_resting(sb_parameters *parameters, size_t index, bool rests) {
    entry_at(parameters, index)->rests = rests;
    parameters->were_updated = false;
}

bool sb_parameters_were_updated(const sb_parameters *parameters) {
    return parameters->were_updated;
}

// Wakes each resting parameter whose gradient is not all zero. `flags` on the device and
// `is_nonzero` on the host have a bool for each resting parameter.
static sb_status wake_nonzero(sb_parameters *parameters, sb_tensor flags, bool *is_nonzero) {
    int64_t count = 0;
    for (size_t i = 0; i < parameters->list.count; i++)
        if (entry_at(parameters, i)->rests)
            SB_TRY(sb_any(parameters->context, sb_select(flags, 0, count++),
                          entry_at(parameters, i)->parameter.gradient, SB_ALL_AXES));
    SB_TRY(sb_read(parameters->context, is_nonzero, (size_t)count * sizeof *is_nonzero, flags));
    for (size_t i = 0; i < parameters->list.count; i++)
        if (entry_at(parameters, i)->rests)
            entry_at(parameters, i)->rests = !*is_nonzero++;
    return SB_OK;
}

// A backward pass leaves a resting parameter's gradient at zero. Any other gradient there is the
// program's, such as a sum over micro-batches or ranks, and must be applied.
static sb_status begin_update(sb_parameters *parameters) {
    int64_t resting = 0;
    for (size_t i = 0; i < parameters->list.count; i++)
        resting += entry_at(parameters, i)->rests;
    parameters->were_updated = true;
    if (resting == 0)
        return SB_OK;
    sb_tensor flags;
    SB_TRY(sb_tensor_create(parameters->context, &flags, SB_BOOL, 1, &resting));
    bool *is_nonzero = calloc((size_t)resting, sizeof *is_nonzero);
    const sb_status status = is_nonzero ? wake_nonzero(parameters, flags, is_nonzero)
                                        : sb_out_of_memory(parameters->context);
    free(is_nonzero);
    sb_tensor_release(parameters->context, &flags);
    return status;
}

// Runs the optimiser on each range of adjacent parameters that do not rest.
static sb_status update(sb_parameters *parameters, optimizer kind, const void *settings,
                        int64_t step) {
    SB_TRY(begin_update(parameters));
    size_t first = 0;
    do {
        int count = 0;
        for (size_t i = first; i < parameters->list.count && !entry_at(parameters, i)->rests; i++)
            count++;
        const sb_tensor *columns[COLUMNS] = {0};
        for (int t = 0; t < COLUMNS && count > 0; t++)
            columns[t] = (const sb_tensor *)parameters->columns[t].items + first;
        if (kind == ADAM)
            SB_TRY(sb_adam_many(parameters->context, columns[VALUES], columns[FIRST_MOMENTS],
                                columns[SECOND_MOMENTS], columns[GRADIENTS], count, settings,
                                step));
        else
            SB_TRY(sb_sgd_many(parameters->context, columns[VALUES], columns[FIRST_MOMENTS],
                               columns[GRADIENTS], count, settings));
        first += (size_t)count + 1;
    } while (first < parameters->list.count);
    return SB_OK;
}

sb_status sb_parameters_adam(sb_parameters *parameters, const sb_adam_settings *settings,
                             int64_t step) {
    return update(parameters, ADAM, settings, step);
}

sb_status sb_parameters_sgd(sb_parameters *parameters, const sb_sgd_settings *settings) {
    return update(parameters, SGD, settings, 0);
}

// `scratch` has an element for each parameter, and two more.
static sb_status clip(sb_parameters *parameters, sb_tensor norm, float limit, sb_tensor scratch) {
    sb_context *context = parameters->context;
    int64_t count = (int64_t)parameters->list.count;
    sb_tensor factor = sb_select(scratch, 0, count), constant = sb_select(scratch, 0, count + 1);
    const sb_tensor *gradients = parameters->columns[GRADIENTS].items;
    SB_TRY(sb_squared_norms(context, sb_slice(scratch, 0, 0, count), gradients, (int)count));
    SB_TRY(sb_sum(context, factor, sb_slice(scratch, 0, 0, count), 0));
    SB_TRY(sb_sqrt(context, factor, factor));
    if (sb_is_present(norm))
        SB_TRY(sb_copy(context, norm, factor));
    SB_TRY(sb_affine(context, factor, factor, 1, 1e-6F));
    SB_TRY(sb_fill(context, constant, limit));
    SB_TRY(sb_divide(context, factor, constant, factor));
    SB_TRY(sb_fill(context, constant, 1));
    SB_TRY(sb_minimum(context, factor, factor, constant));
    return sb_multiply_many(context, gradients, (int)count, factor);
}

sb_status sb_parameters_clip(sb_parameters *parameters, sb_tensor norm, float limit) {
    if (!(limit >= 0))
        return sb_context_refuse(parameters->context, SB_CAUSE_VALUE,
                                 "sb_parameters_clip: the limit is %g, and must not be negative",
                                 (double)limit);
    sb_tensor scratch;
    SB_TRY(sb_tensor_create(parameters->context, &scratch, SB_FLOAT32,
                            SB_SHAPE((int64_t)parameters->list.count + 2)));
    sb_status status = clip(parameters, norm, limit, scratch);
    sb_tensor_release(parameters->context, &scratch);
    return status;
}
