// Defines the parts of a PyTorch device that only C++ can provide: an allocator, a guard, hooks,
// and the ops that make a tensor or a view of one.
#pragma once

#include "python.h"

#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

namespace samebits {

using at::IntArrayRef;
using at::Tensor;
using std::optional;

// One device with one queue, in which all work is in order.
struct Guard final : c10::impl::NoOpDeviceGuardImpl<device_type> {
    c10::Device getDevice() const override {
        return the_device;
    }
    c10::Device exchangeDevice(c10::Device) const override {
        return the_device;
    }
    c10::Stream getStream(c10::Device) const noexcept override {
        return c10::Stream(c10::Stream::DEFAULT, the_device);
    }
    c10::Stream getDefaultStream(c10::Device device) const override {
        return getStream(device);
    }
    c10::Stream getNewStream(c10::Device device, int) const override {
        return getStream(device);
    }
    c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
        return getStream(device);
    }
    c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
        return stream;
    }
    void record(void **, const c10::Stream &, c10::DeviceIndex, c10::EventFlag) const override {}
    void block(void *, const c10::Stream &) const override {}
    bool queryEvent(void *) const override {
        return true;
    }
    void synchronizeDevice(c10::DeviceIndex) const override {}
};

// Keeps the contents.
void resize_storage(const c10::Storage &storage, size_t bytes) {
    if (const Block *block = block_of(storage); block && block->awaited)
        await_collectives(bytes_of(storage, 0, storage.nbytes()), block);
    const c10::Storage resized = new_storage(bytes);
    if (const size_t kept = std::min(bytes, storage.nbytes()))
        bytes_of(resized, 0, kept).copy_(bytes_of(storage, 0, kept));
    storage.set_data_ptr_noswap(resized.set_data_ptr({nullptr, the_device}));
    storage.set_nbytes(bytes);
}

struct Hooks final : at::PrivateUse1HooksInterface {
    bool isBuilt() const override {
        return true;
    }
    bool isAvailable() const override {
        return true;
    }
    bool hasPrimaryContext(c10::DeviceIndex) const override {
        return true;
    }
    c10::DeviceIndex deviceCount() const override {
        return 1;
    }
    c10::DeviceIndex getCurrentDevice() const override {
        return 0;
    }
    c10::Allocator *getPinnedMemoryAllocator() const override {
        return c10::GetAllocator(c10::kCPU);
    }
    // The library stages its uploads, so any memory will do. DistributedDataParallel asks.
    bool isPinnedPtr(const void *) const override {
        return true;
    }
    void resizePrivateUse1Bytes(const c10::Storage &storage, size_t bytes) const override {
        resize_storage(storage, bytes);
    }
};

void check_placement(optional<at::Layout> layout, optional<at::Device> device) {
    TORCH_CHECK(layout.value_or(at::kStrided) == at::kStrided, "samebits has only strided tensors");
    TORCH_CHECK(!device || device->index() <= 0, "samebits has one device, and this is ", *device);
}

Tensor empty(IntArrayRef sizes, optional<at::ScalarType> type, optional<at::Layout> layout,
             optional<at::Device> device, optional<bool>, optional<at::MemoryFormat> format) {
    check_placement(layout, device);
    return at::detail::empty_generic(sizes, &allocator, dispatch_keys, c10::dtype_or_default(type),
                                     format);
}

Tensor empty_strided(IntArrayRef sizes, IntArrayRef strides, optional<at::ScalarType> type,
                     optional<at::Layout> layout, optional<at::Device> device, optional<bool>) {
    check_placement(layout, device);
    return at::detail::empty_strided_generic(sizes, strides, &allocator, dispatch_keys,
                                             c10::dtype_or_default(type));
}

// Autograd's zeros, which nothing reads. PyTorch skips additions of them, as it does on the cpu,
// and that keeps the sign of a -0.
Tensor symbolic_zeros(IntArrayRef sizes, optional<at::ScalarType> type, optional<at::Layout> layout,
                      optional<at::Device> device, optional<bool>) {
    check_placement(layout, device);
    return at::detail::empty_generic(sizes, &allocator,
                                     dispatch_keys.add(c10::DispatchKey::ZeroTensor),
                                     c10::dtype_or_default(type), std::nullopt);
}

void grow_to_fit(const Tensor &x) {
    const size_t bytes = at::detail::computeStorageNbytes(x.sizes(), x.strides(), x.element_size(),
                                                          x.storage_offset());
    if (x.numel() > 0 && bytes > x.storage().nbytes())
        resize_storage(x.storage(), bytes);
}

const Tensor &resize(const Tensor &x, IntArrayRef sizes, optional<at::MemoryFormat> format) {
    at::detail::check_size_nonnegative(sizes);
    if (x.sizes() != sizes)
        x.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
    if (format)
        x.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    grow_to_fit(x);
    return x;
}

Tensor &set_storage(Tensor &x, at::Storage storage, int64_t offset, IntArrayRef sizes,
                    IntArrayRef strides) {
    TORCH_CHECK(storage.device() == the_device, "the storage is on ", storage.device(),
                ", and the tensor on ", the_device);
    c10::TensorImpl *tensor = x.unsafeGetTensorImpl();
    tensor->set_storage_keep_dtype(std::move(storage));
    tensor->set_storage_offset(offset);
    if (strides.size() == sizes.size())
        tensor->set_sizes_and_strides(sizes, strides);
    else
        tensor->set_sizes_contiguous(sizes);
    grow_to_fit(x);
    return x;
}

Tensor &set_whole_storage(Tensor &x, at::Storage storage) {
    return at::native::set_(x, std::move(storage));
}

Tensor &set_empty(Tensor &x) {
    return set_whole_storage(x, new_storage(0));
}

// Returns a library whose registrations last until the process ends.
torch::Library &lasting_library(const char *name, c10::DispatchKey key) {
    return *new torch::Library(torch::Library::IMPL, name, key, __FILE__, __LINE__);
}

void register_device() {
    torch::Library &library = lasting_library("aten", c10::DispatchKey::PrivateUse1);
    c10::SetAllocator(device_type, &allocator);
    c10::impl::DeviceGuardImplRegistrar(device_type, new Guard);
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    library.impl("empty.memory_format", TORCH_FN(empty));
    library.impl("empty_strided", TORCH_FN(empty_strided));
    library.impl("_efficientzerotensor", TORCH_FN(symbolic_zeros));
    library.impl("resize_", TORCH_FN(resize));
    library.impl("set_", TORCH_FN(set_empty));
    library.impl("set_.source_Storage", TORCH_FN(set_whole_storage));
    library.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
    library.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
    library.impl("is_set_to", TORCH_FN(at::native::is_set_to));
    library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
    library.impl("view", TORCH_FN(at::native::view));
    library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
    library.impl("unfold", TORCH_FN(at::native::unfold));
    library.impl("view_as_real", TORCH_FN(at::native::view_as_real));
    library.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
    // The ops that the policy of autocast does not name keep their types.
    lasting_library("_", c10::DispatchKey::AutocastPrivateUse1)
        .fallback(torch::CppFunction::makeFallthrough());
}

} // namespace samebits
