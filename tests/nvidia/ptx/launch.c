// Runs a launch, a work-group at a time. Groups run last first, and the warps of every other group
// too, so that code which counts on an order gives wrong results.
#include "ptx/control.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WARPS = PTX_MAX_GROUP_SIZE / WARP_SIZE, SHARED_POINTER_ALIGNMENT = 16 };

typedef struct launch {
    const ptx_kernel *kernel;
    ptx_grid grid;
    size_t group_items, warp_count;
    char values[PTX_PARAMETER_BYTES], shared[PTX_SHARED_BYTES];
    region regions[REGION_COUNT];
    warp warps[MAX_WARPS];
} launch;

// These are kept between launches. Like a GPU's registers, they hold what the last kernel left.
static slot *registers_for(size_t count) {
    static slot *registers;
    static size_t capacity;
    if (count > capacity) {
        free(registers);
        capacity = count;
        registers = aligned_alloc(_Alignof(slot), count * sizeof(slot));
        if (!registers)
            fail("out of memory");
        memset(registers, POISON, count * sizeof(slot));
    }
    return registers;
}

// Parameters that name the same buffer get the same address.
static uint64_t map_buffer(launch *l, const ptx_buffer *buffers, size_t index) {
    if (!buffers[index].bytes)
        return address_in(REGION_NULL, 0);
    size_t first = 0;
    while (buffers[first].bytes != buffers[index].bytes)
        first++;
    l->regions[REGION_BUFFERS + first] =
        (region){buffers[first].bytes, buffers[first].size, 0, buffers[first].writable};
    return address_in(REGION_BUFFERS + first, 0);
}

static uint64_t reserve_shared(launch *l, size_t size) {
    region *shared = &l->regions[REGION_SHARED];
    size_t start = shared->size + (0 - shared->size) % SHARED_POINTER_ALIGNMENT;
    shared->size = start + size;
    return start;
}

static void map_memory(launch *l, const ptx_arguments *arguments) {
    const ptx_kernel *kernel = l->kernel;
    const ptx_signature *signature = &kernel->signature;
    memset(l->regions, 0, sizeof l->regions);
    l->regions[REGION_SHARED] = (region){l->shared, signature->shared_bytes, 0, true};
    l->regions[REGION_CONSTANTS] = (region){kernel->constant_memory, kernel->constant_bytes};
    l->regions[REGION_VALUES] = (region){l->values, kernel->value_bytes};
    memcpy(l->values, arguments->values, kernel->value_bytes);
    for (size_t i = 0; i < signature->parameter_count; i++) {
        const ptx_parameter *parameter = &signature->parameters[i];
        if (parameter->kind == PTX_VALUE)
            continue;
        uint64_t address = parameter->kind == PTX_BUFFER
                               ? map_buffer(l, arguments->buffers, i)
                               : reserve_shared(l, arguments->buffers[i].size);
        memcpy(l->values + parameter->offset, &address, sizeof address);
    }
    if (l->regions[REGION_SHARED].size > PTX_SHARED_BYTES)
        fail("%s needs %zu bytes of local memory, and there are %d", signature->name,
             l->regions[REGION_SHARED].size, PTX_SHARED_BYTES);
}

static void fill(slot *to, uint64_t value) {
    FOR_EACH_LANE (lane)
        to->lane[lane] = value;
}

static void fill_fixed_slots(const launch *l, slot *slots) {
    for (size_t i = 0; i < l->kernel->constant_count; i++)
        fill(&slots[l->kernel->constants[i].slot], l->kernel->constants[i].value);
    for (int axis = 0; axis < 3; axis++) {
        fill(&slots[SLOT_GROUP_SIZE + axis], l->grid.group_size[axis]);
        fill(&slots[SLOT_GROUPS + axis], l->grid.groups[axis]);
        fill(&slots[SLOT_FIRST_GROUP + axis], 0);
        fill(&slots[SLOT_FIRST_ITEM + axis], l->grid.first_item[axis]);
    }
    FOR_EACH_LANE (lane)
        slots[SLOT_LANE].lane[lane] = lane;
}

// Without barriers each warp finishes before the next starts, so all can use the same registers.
static void prepare_warps(launch *l, char *private_memory) {
    const size_t slot_count = (size_t)l->kernel->slot_count, frame = l->kernel->private_bytes;
    const size_t files = l->kernel->has_barrier ? l->warp_count : 1;
    slot *registers = registers_for(files * slot_count);
    for (size_t i = 0; i < files; i++)
        fill_fixed_slots(l, registers + i * slot_count);
    for (size_t i = 0; i < l->warp_count; i++) {
        warp *w = &l->warps[i];
        const size_t items = l->group_items - i * WARP_SIZE;
        w->kernel = l->kernel;
        w->slots = registers + i % files * slot_count;
        w->present = items >= WARP_SIZE ? ALL_LANES : ((lane_mask)1 << items) - 1;
        memcpy(w->regions, l->regions, sizeof w->regions);
        w->regions[REGION_PRIVATE] =
            (region){private_memory + i * WARP_SIZE * frame, frame, frame, true};
    }
}

static void start_warp(launch *l, size_t index, uint64_t group) {
    warp *w = &l->warps[index];
    const uint32_t *size = l->grid.group_size;
    for (int axis = 0; axis < 3; axis++) {
        fill(&w->slots[SLOT_GROUP + axis], group % l->grid.groups[axis]);
        group /= l->grid.groups[axis];
    }
    uint32_t item = (uint32_t)index * WARP_SIZE;
    uint32_t x = item % size[0], y = item / size[0] % size[1], z = item / size[0] / size[1];
    FOR_EACH_LANE (lane) {
        w->slots[SLOT_ITEM].lane[lane] = x;
        w->slots[SLOT_ITEM + 1].lane[lane] = y;
        w->slots[SLOT_ITEM + 2].lane[lane] = z;
        if (++x == size[0])
            x = 0, y++;
        if (y == size[1])
            y = 0, z++;
    }
    memset(w->regions[REGION_PRIVATE].bytes, POISON, WARP_SIZE * l->kernel->private_bytes);
    add_path(w, l->kernel->entry, w->present);
}

static void run_group(launch *l, uint64_t group) {
    memset(l->shared, POISON, l->regions[REGION_SHARED].size);
    const instruction *barrier = NULL;
    do {
        const bool is_starting = !barrier;
        for (size_t step = 0; step < l->warp_count; step++) {
            const size_t index = group % 2 ? step : l->warp_count - 1 - step;
            if (is_starting)
                start_warp(l, index, group);
            const instruction *reached = run_to_barrier(&l->warps[index]);
            if (step > 0 && reached != barrier)
                fault(&l->warps[index], reached ? reached : barrier, 0,
                      "a barrier that only some warps reach");
            barrier = reached;
        }
    } while (barrier);
}

void ptx_launch(const ptx_kernel *kernel, ptx_grid grid, const ptx_arguments *arguments) {
    static launch l;
    l.kernel = kernel;
    l.grid = grid;
    l.group_items = (size_t)grid.group_size[0] * grid.group_size[1] * grid.group_size[2];
    l.warp_count = (l.group_items + WARP_SIZE - 1) / WARP_SIZE;
    char *private_memory = allocate(l.warp_count * WARP_SIZE * kernel->private_bytes);
    map_memory(&l, arguments);
    prepare_warps(&l, private_memory);
    const uint64_t groups = (uint64_t)grid.groups[0] * grid.groups[1] * grid.groups[2];
    const uint64_t edge = grid.edge_groups ? grid.edge_groups : groups;
    for (uint64_t group = groups; group-- > 0;)
        if (group < edge || groups - group <= edge)
            run_group(&l, group);
    free(private_memory);
}
