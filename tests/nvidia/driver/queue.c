// Provides queues and events. A command runs as late as OpenCL allows: when the host waits for it,
// or asks after it following a flush. So a missing wait or flush shows every time.
#include "driver/driver.h"

#include <pthread.h>
#include <stdlib.h>

// Beyond this the oldest command runs unasked, to bound the memory that commands hold.
enum { MAX_PENDING = 1024 };

typedef struct queue {
    object header;
    cl_command_queue_properties properties;
} queue;

typedef struct event {
    object header;
    size_t command;
} event;

typedef struct command {
    void (*run)(void *work);
    void *work;
} command;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static command pending[MAX_PENDING];
// These count commands since the process began.
static atomic_size_t queued, flushed, completed;

// The caller holds the lock.
static void run_oldest(void) {
    const command next = pending[completed % MAX_PENDING];
    next.run(next.work);
    completed++;
}

static cl_int complete(size_t count) {
    pthread_mutex_lock(&lock);
    while (completed < count)
        run_oldest();
    pthread_mutex_unlock(&lock);
    return CL_SUCCESS;
}

static cl_int wait_for(size_t count) {
    log_request((log_entry){"wait"});
    return complete(count);
}

cl_int enqueue(void (*run)(void *work), void *work, bool blocking, cl_event *event_out) {
    pthread_mutex_lock(&lock);
    if (queued - completed == MAX_PENDING)
        run_oldest();
    const size_t number = queued;
    pending[number % MAX_PENDING] = (command){run, work};
    queued++;
    pthread_mutex_unlock(&lock);
    if (event_out) {
        event *made = new_object(sizeof *made);
        made->command = number;
        *event_out = (cl_event)made;
    }
    return blocking ? wait_for(number + 1) : CL_SUCCESS;
}

static cl_int flush(cl_command_queue handle) {
    log_request((log_entry){"flush"});
    flushed = queued;
    return CL_SUCCESS;
}

static cl_int finish(cl_command_queue handle) {
    return wait_for(queued);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *code) {
    queue *made = new_object(sizeof *made);
    made->properties = properties;
    return created(made, CL_SUCCESS, code);
}

static cl_int retain_queue(cl_command_queue handle) {
    return retain(handle);
}

static cl_int release_queue(cl_command_queue handle) {
    flush(handle);
    if (release(handle)) {
        finish(handle);
        free(handle);
    }
    return CL_SUCCESS;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info what, size_t room,
                             void *to, size_t *size) {
    const question q = {room, to, size};
    switch (what) {
    case CL_QUEUE_CONTEXT: return ANSWER(q, cl_context, the_context());
    case CL_QUEUE_DEVICE: return ANSWER(q, cl_device_id, the_device());
    case CL_QUEUE_PROPERTIES:
        return ANSWER(q, cl_command_queue_properties, ((queue *)handle)->properties);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int enqueue_marker(cl_command_queue handle, cl_uint waits, const cl_event *wait_list,
                             cl_event *event_out) {
    return enqueue(free, NULL, false, event_out);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    for (cl_uint i = 0; i < count; i++)
        wait_for(((event *)events[i])->command + 1);
    return CL_SUCCESS;
}

static cl_int status_of(const event *asked) {
    if (asked->command < flushed)
        complete(asked->command + 1);
    return asked->command < completed ? CL_COMPLETE : CL_QUEUED;
}

static cl_int get_event_info(cl_event handle, cl_event_info what, size_t room, void *to,
                             size_t *size) {
    const question q = {room, to, size};
    switch (what) {
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return ANSWER(q, cl_int, status_of((event *)handle));
    default: return CL_INVALID_VALUE;
    }
}

static cl_int retain_event(cl_event handle) {
    return retain(handle);
}

static cl_int release_event(cl_event handle) {
    if (release(handle))
        free(handle);
    return CL_SUCCESS;
}

void provide_queues(cl_icd_dispatch *table) {
    table->clCreateCommandQueue = create_queue;
    table->clRetainCommandQueue = retain_queue;
    table->clReleaseCommandQueue = release_queue;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clFlush = flush;
    table->clFinish = finish;
    table->clEnqueueMarkerWithWaitList = table->clEnqueueBarrierWithWaitList = enqueue_marker;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clRetainEvent = retain_event;
    table->clReleaseEvent = release_event;
}
