// Collects the buffers of a kernel that uses cl/lib/buffer_list.h.
#pragma once

#include "runtime/kernels/launch.h"

typedef struct sb_buffer_list {
    cl_mem buffers[LIST_BUFFERS];
    int count;
} sb_buffer_list;

// Returns the index of the buffer in the list, to which it may add it, or -1 if there is no room.
static inline int sb_buffer_index(sb_buffer_list *list, cl_mem buffer) {
    int index = 0;
    while (index < list->count && list->buffers[index] != buffer)
        index++;
    if (index == LIST_BUFFERS)
        return -1;
    list->buffers[index] = buffer;
    list->count += index == list->count;
    return index;
}

// Returns the task with those buffers. The kernel's further arguments get one that it never uses.
static inline sb_task sb_with_buffers(const sb_call *call, sb_task task, sb_buffer_list *list) {
    for (int index = list->count; index < LIST_BUFFERS; index++)
        list->buffers[index] = call->context->fault.buffer;
    task.buffer_list = (const void *)list->buffers;
    return task;
}
