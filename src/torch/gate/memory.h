// Defines the memory of tensors on the device.
//
// PyTorch sees only an address that no other storage has ever had, and that faults if it is read.
// The OpenCL buffer comes when an op first needs it, as only then is the context's lock held.
#pragma once

#include "../interface.h"

#include <ATen/core/Tensor.h>

#include <atomic>

namespace samebits {

constexpr c10::DeviceType device_type = c10::DeviceType::PrivateUse1;
const c10::Device the_device(device_type, 0);
const c10::DispatchKeySet dispatch_keys(c10::DispatchKey::PrivateUse1);

// These compute on the device's tensors and on the cpu's, and may be one. Each is set by its first
// op, and is NULL in a forked child.
inline std::atomic<sb_context *> context, context_for_cpu;
inline bool is_forked;

// The thread of the collectives has contexts of its own, and takes no lock for them.
struct OwnContexts {
    sb_context *for_device, *for_cpu;
};
inline thread_local OwnContexts own_contexts;

struct Block : sb_aten_block {
    std::atomic<int> awaited{0}; // counts the results that collectives still owe this storage
    sb_context *const owner = own_contexts.for_device; // of the buffer, if not the program's
};

// Tensors die on any thread, which the library allows.
inline void free_block(void *opaque) {
    const std::unique_ptr<Block> block(static_cast<Block *>(opaque));
    if (block->buffer && context)
        sb_memory_release(block->owner ? block->owner : context.load(), block->buffer);
}

// Returns NULL for an empty storage.
inline Block *block_of(const c10::Storage &storage) {
    return storage.data_ptr().cast_context<Block>(free_block);
}

struct Allocator final : c10::Allocator {
    static constexpr uintptr_t first_address = uintptr_t{1} << 60; // beyond any address space
    static constexpr uintptr_t alignment = 512;
    std::atomic<uintptr_t> next{first_address};

    c10::DataPtr allocate(size_t bytes) override {
        if (bytes == 0)
            return {nullptr, the_device};
        const uintptr_t address = next.fetch_add((bytes / alignment + 1) * alignment);
        return {reinterpret_cast<void *>(address), new Block{{bytes}}, free_block, the_device};
    }
    void copy_data(void *, const void *, size_t) const override {
        TORCH_CHECK(false, "samebits does not copy storages lazily");
    }
};
inline Allocator allocator;

inline c10::Storage new_storage(size_t bytes) {
    return {c10::Storage::use_byte_size_t(), bytes, &allocator, true};
}

inline at::Tensor tensor_in(c10::Storage storage, caffe2::TypeMeta type, at::IntArrayRef sizes,
                            at::IntArrayRef strides, int64_t offset) {
    const c10::DispatchKeySet keys = storage.device_type() == device_type
                                         ? dispatch_keys
                                         : c10::DispatchKeySet(c10::DispatchKey::CPU);
    at::Tensor x = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys, type);
    x.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
    return x;
}

inline at::Tensor bytes_of(const c10::Storage &storage, size_t start, size_t end) {
    return tensor_in(storage, caffe2::TypeMeta::Make<uint8_t>(),
                     {static_cast<int64_t>(end - start)}, {1}, static_cast<int64_t>(start));
}

} // namespace samebits
