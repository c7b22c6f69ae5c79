// Runs a forked process's handlers in a helper process, since OpenCL does not survive a fork. Both
// ends have this very library, so structs cross the socket as they are.
#include "torch/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { NAME_BYTES = 128 };

// The helper sends any number of the first three, and then the last.
typedef enum { WANTS_SEED, HAS_STORAGE, HAS_RESULT, HAS_ENDED } message;

// After a failure nothing more is sent or received.
typedef struct {
    int socket;
    bool is_broken;
} channel;

static void send_bytes(channel *to, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes && !to->is_broken;) {
        const ssize_t count =
            send(to->socket, (const char *)data + done, bytes - done, MSG_NOSIGNAL);
        to->is_broken = count < 0 && errno != EINTR;
        done += count > 0 ? (size_t)count : 0;
    }
}

static void receive_bytes(channel *from, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes && !from->is_broken;) {
        const ssize_t count = recv(from->socket, (char *)data + done, bytes - done, 0);
        from->is_broken = count == 0 || (count < 0 && errno != EINTR);
        done += count > 0 ? (size_t)count : 0;
    }
}

static char *first_byte(const sb_aten_tensor *x) {
    return (char *)x->storage.data + x->offset * (int64_t)sb_element_size((sb_dtype)x->dtype);
}

static size_t spanned_bytes(const sb_aten_tensor *x) {
    int64_t count = 1;
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] == 0)
            return 0;
        count += (x->shape[axis] - 1) * x->strides[axis];
    }
    return x->storage.data ? (size_t)count * sb_element_size((sb_dtype)x->dtype) : 0;
}

// Sends or receives the memory of each tensor that the op writes.
static void move_written(channel *peer, const sb_aten_argument *arguments, int count, bool sends) {
    for (const sb_aten_argument *x = arguments; x < arguments + count; x++) {
        const sb_aten_argument *items = x->kind == SB_ATEN_LIST ? x->items : x;
        for (int i = 0; i < (x->kind == SB_ATEN_LIST ? x->count : 1); i++) {
            const sb_aten_tensor *y = &items[i].tensor;
            if (y->access == SB_ATEN_WRITTEN && spanned_bytes(y) && sends)
                send_bytes(peer, first_byte(y), spanned_bytes(y));
            else if (y->access == SB_ATEN_WRITTEN && spanned_bytes(y))
                receive_bytes(peer, first_byte(y), spanned_bytes(y));
        }
    }
}

// ---- The forked process ----

static void send_item(channel *helper, const sb_aten_argument *item) {
    const sb_aten_tensor *x = &item->tensor;
    sb_aten_argument header = *item;
    header.count = item->kind == SB_ATEN_TEXT ? (int)strlen(item->text) + 1 : item->count;
    send_bytes(helper, &header, sizeof header);
    if (item->kind == SB_ATEN_TEXT)
        send_bytes(helper, item->text, (size_t)header.count);
    if (item->kind == SB_ATEN_INTEGERS)
        send_bytes(helper, item->integers, (size_t)item->count * sizeof(int64_t));
    if (item->kind != SB_ATEN_TENSOR)
        return;
    send_bytes(helper, x->shape, (size_t)x->rank * sizeof(int64_t));
    send_bytes(helper, x->strides, (size_t)x->rank * sizeof(int64_t));
    if (spanned_bytes(x))
        send_bytes(helper, first_byte(x), spanned_bytes(x));
}

static void send_request(channel *helper, const sb_aten_request *request) {
    char name[NAME_BYTES] = {0};
    snprintf(name, sizeof name, "sb_handler_%s", request->handler->name);
    send_bytes(helper, name, sizeof name);
    send_bytes(helper, request, sizeof *request);
    for (int i = 0; i < request->argument_count; i++) {
        const sb_aten_argument *argument = &request->arguments[i];
        send_item(helper, argument);
        for (int j = 0; argument->kind == SB_ATEN_LIST && j < argument->count; j++)
            send_item(helper, &argument->items[j]);
    }
}

static void follow_helper(channel *helper, sb_aten_host *host) {
    for (message next = WANTS_SEED; next != HAS_ENDED && !helper->is_broken;) {
        next = HAS_ENDED;
        receive_bytes(helper, &next, sizeof next);
        if (next == WANTS_SEED) {
            const uint64_t seed = host->next_seed(host);
            send_bytes(helper, &seed, sizeof seed);
        } else if (next == HAS_STORAGE) {
            uint64_t bytes = 0;
            sb_aten_storage storage = {0};
            receive_bytes(helper, &bytes, sizeof bytes);
            helper->is_broken |= !host->allocate(host, bytes, &storage);
            receive_bytes(helper, storage.data, bytes);
        } else if (next == HAS_RESULT) {
            sb_aten_result result;
            receive_bytes(helper, &result, sizeof result);
            if (!helper->is_broken)
                host->add_result(host, &result);
        }
    }
}

static sb_aten_outcome fail_with(sb_aten_failure *failure, const char *reason) {
    *failure = (sb_aten_failure){.status = SB_ERROR_UNSUPPORTED};
    snprintf(failure->message, sizeof failure->message, "%s", reason);
    return SB_ATEN_FAILED;
}

sb_aten_outcome sb_aten_run_remotely(int socket, const sb_aten_request *request, sb_aten_host *host,
                                     sb_aten_failure *failure) {
    static pthread_mutex_t one_call = PTHREAD_MUTEX_INITIALIZER;
    if (request->is_on_device)
        return fail_with(
            failure, "a forked process cannot use tensors on the device; start it with 'spawn'");
    channel helper = {.socket = socket};
    sb_aten_outcome outcome = SB_ATEN_FAILED;
    pthread_mutex_lock(&one_call);
    send_request(&helper, request);
    follow_helper(&helper, host);
    receive_bytes(&helper, &outcome, sizeof outcome);
    receive_bytes(&helper, failure, sizeof *failure);
    move_written(&helper, request->arguments, request->argument_count, false);
    // The rest of a late answer must not be taken for that of the next call.
    if (helper.is_broken)
        shutdown(socket, SHUT_RDWR);
    pthread_mutex_unlock(&one_call);
    return helper.is_broken
               ? fail_with(failure, "the process that computes for this forked one has ended")
               : outcome;
}

// ---- The helper process ----

// Lists a call's pieces of memory in the order of their making.
typedef struct piece {
    struct piece *next;
    enum { ARGUMENT, STORAGE, RESULT } role;
    uint64_t bytes;
    max_align_t content[];
} piece;

typedef struct {
    sb_aten_host host;
    channel client;
    piece *first, **end;
} server;

static void *new_piece(server *self, piece header) {
    piece *made = calloc(1, sizeof *made + header.bytes);
    if (!made)
        return NULL;
    *made = header;
    *self->end = made;
    self->end = &made->next;
    return made->content;
}

static void *new_argument(server *self, size_t bytes) {
    void *content = new_piece(self, (piece){.role = ARGUMENT, .bytes = bytes});
    self->client.is_broken |= !content;
    return content;
}

static void *received(server *self, size_t bytes) {
    void *content = new_argument(self, bytes);
    receive_bytes(&self->client, content, bytes);
    return content;
}

static void receive_item(server *self, sb_aten_argument *item) {
    sb_aten_tensor *x = &item->tensor;
    receive_bytes(&self->client, item, sizeof *item);
    if (item->kind == SB_ATEN_TEXT)
        item->text = received(self, (size_t)item->count);
    if (item->kind == SB_ATEN_INTEGERS)
        item->integers = received(self, (size_t)item->count * sizeof(int64_t));
    if (item->kind != SB_ATEN_TENSOR)
        return;
    x->shape = received(self, (size_t)x->rank * sizeof(int64_t));
    x->strides = received(self, (size_t)x->rank * sizeof(int64_t));
    x->offset = 0;
    if (!self->client.is_broken && spanned_bytes(x))
        x->storage.data = received(self, spanned_bytes(x));
}

static const sb_aten_argument *received_arguments(server *self, int count) {
    sb_aten_argument *arguments = new_argument(self, (size_t)count * sizeof *arguments);
    for (int i = 0; i < count && !self->client.is_broken; i++) {
        receive_item(self, &arguments[i]);
        if (arguments[i].kind != SB_ATEN_LIST)
            continue;
        sb_aten_argument *items = new_argument(self, (size_t)arguments[i].count * sizeof *items);
        for (int j = 0; j < arguments[i].count && !self->client.is_broken; j++)
            receive_item(self, &items[j]);
        arguments[i].items = items;
    }
    return arguments;
}

static void announce(server *self, message kind) {
    send_bytes(&self->client, &kind, sizeof kind);
}

static bool keep_storage(sb_aten_host *host, uint64_t bytes, sb_aten_storage *storage) {
    storage->data = new_piece((server *)host, (piece){.role = STORAGE, .bytes = bytes});
    return storage->data != NULL;
}

static void keep_result(sb_aten_host *host, const sb_aten_result *result) {
    server *self = (server *)host;
    sb_aten_result *kept = new_piece(self, (piece){.role = RESULT, .bytes = sizeof *result});
    self->client.is_broken |= !kept;
    if (kept)
        *kept = *result;
}

static uint64_t ask_for_seed(sb_aten_host *host) {
    server *self = (server *)host;
    uint64_t seed = 0;
    announce(self, WANTS_SEED);
    receive_bytes(&self->client, &seed, sizeof seed);
    return seed;
}

static void answer(server *self, sb_context *context, const sb_aten_request *request) {
    sb_aten_failure failure = {0};
    const sb_aten_outcome outcome = sb_aten_run(context, request, &self->host, &failure);
    for (const piece *made = self->first; made && outcome == SB_ATEN_DONE; made = made->next) {
        if (made->role == ARGUMENT)
            continue;
        announce(self, made->role == STORAGE ? HAS_STORAGE : HAS_RESULT);
        if (made->role == STORAGE)
            send_bytes(&self->client, &made->bytes, sizeof made->bytes);
        send_bytes(&self->client, made->content, made->bytes);
    }
    announce(self, HAS_ENDED);
    send_bytes(&self->client, &outcome, sizeof outcome);
    send_bytes(&self->client, &failure, sizeof failure);
    move_written(&self->client, request->arguments, request->argument_count, true);
}

// Serves one call, and returns false if the other end has gone. `library` is the handle by which
// this library was loaded. Hold the context's lock.
SB_API bool sb_aten_serve(sb_context *context, void *library, int socket) {
    server self = {
        .host = {.allocate = keep_storage, .add_result = keep_result, .next_seed = ask_for_seed},
        .client = {.socket = socket}};
    self.end = &self.first;
    char name[NAME_BYTES] = {0};
    sb_aten_request request = {0};
    receive_bytes(&self.client, name, sizeof name);
    receive_bytes(&self.client, &request, sizeof request);
    request.handler = dlsym(library, name);
    request.arguments = received_arguments(&self, request.argument_count);
    self.client.is_broken |= !request.handler;
    if (!self.client.is_broken)
        answer(&self, context, &request);
    while (self.first) {
        piece *done = self.first;
        self.first = done->next;
        free(done);
    }
    return !self.client.is_broken;
}
