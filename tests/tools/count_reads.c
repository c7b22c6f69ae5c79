// Counts what an adapter reads from the device. A test loads this before the library, with global
// symbols, and points `library_read` at the library's own sb_read.
#include <samebits/tensor.h>

typedef sb_status reader(sb_context *, void *, size_t, sb_tensor);

reader *library_read;
size_t largest_read; // in bytes, since the test cleared it

sb_status sb_read(sb_context *context, void *data, size_t bytes, sb_tensor tensor) {
    largest_read = bytes > largest_read ? bytes : largest_read;
    return library_read(context, data, bytes, tensor);
}
