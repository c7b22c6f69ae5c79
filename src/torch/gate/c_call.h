// Turns PyTorch's stack into the arguments of a C handler, and its results into tensors.
#pragma once

#include "operands.h"
#include "python.h"
#include "rules.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>

#include <forward_list>

namespace samebits {

// The device has this generator after a script has seeded it alone, and else that of the cpu.
inline std::mutex device_generator_mutex;
inline at::Generator device_generator;

// The library computes on the memory of tensors, which must be aligned for their type.
inline bool is_aligned(const at::Tensor &x) {
    return reinterpret_cast<uintptr_t>(x.storage().data()) % x.element_size() == 0;
}

// A storage can shrink under its tensors, as FSDP makes it do.
inline void require_memory(const at::Tensor &x) {
    const size_t needed = at::detail::computeStorageNbytes(x.sizes(), x.strides(), x.element_size(),
                                                           x.storage_offset());
    TORCH_CHECK(needed <= x.storage().nbytes(), "a tensor needs a storage of ", needed,
                " bytes, and has one of ", x.storage().nbytes());
}

inline bool is_integer_on_cpu(const at::Tensor &x) {
    return x.defined() && x.is_cpu() && x.dim() == 0 && x.scalar_type() == at::kLong;
}

inline at::Tensor integer_on_cpu(int64_t value) {
    const at::Tensor y = at::detail::empty_cpu({}, at::kLong);
    *static_cast<int64_t *>(y.mutable_data_ptr()) = value;
    return y;
}

class CCall : sb_aten_host {
  public:
    c10::SmallVector<c10::IValue, 3> results;

    CCall(const Rule &rule, const Signature &signature, c10::ArrayRef<c10::IValue> stack,
          bool is_on_device, bool crosses_devices)
        : sb_aten_host{allocate_storage, keep_result, draw_seed, take_out}, signature_(signature),
          stack_(stack), arguments_(signature.slot_count) {
        request_ = {.handler = rule.c_handler,
                    .arguments = arguments_.data(),
                    .argument_count = signature.slot_count,
                    .dtype_argument =
                        signature.dtype < 0 ? -1 : signature.parameters[signature.dtype].slot,
                    .precision = rule.precision,
                    .needs_one_type = rule.needs_one_type,
                    .is_on_device = is_on_device,
                    .is_in_place = !signature.has_out && !signature.targets.empty(),
                    .crosses_devices = crosses_devices,
                    .default_dtype = types.of(c10::get_default_dtype_as_scalartype())};
        if (signature.has_out && signature.targets.size() == 1 && is_on_device)
            offer_out(stack[signature.targets[0]]);
        const bool is_training = signature.training < 0 || stack[signature.training].toBool();
        for (size_t i = 0; i < stack.size(); i++) {
            const Parameter &parameter = signature.parameters[i];
            if (parameter.slot < 0)
                continue;
            sb_aten_argument &argument = arguments_[parameter.slot];
            const bool is_updated = parameter.is_running_statistic && is_training;
            if (parameter.is_dtype && stack[i].isInt())
                argument = {.kind = SB_ATEN_DTYPE, .integer = types.of(stack[i].toScalarType())};
            else if (parameter.is_seed && is_integer_on_cpu(stack[i].toTensor()))
                describe(argument, number_in(stack[i].toTensor()), parameter.access);
            else
                describe(argument, stack[i], is_updated ? SB_ATEN_WRITTEN : parameter.access);
        }
        if (signature.has_out)
            follow_out(stack[signature.targets[0]]);
    }

    sb_aten_outcome run() {
        if (const OwnContexts own = own_contexts; own.for_cpu)
            return sb_aten_run(request_.is_on_device ? own.for_device : own.for_cpu, &request_,
                               this, &failure);
        if (const ContextLock lock(request_.is_on_device); lock.held)
            return sb_aten_run(lock.held, &request_, this, &failure);
        const int64_t socket = call_service("samebits_gate::helper_socket", {})[0].toInt();
        return sb_aten_run_remotely(static_cast<int>(socket), &request_, this, &failure);
    }

  private:
    const Signature &signature_;
    c10::ArrayRef<c10::IValue> stack_;
    sb_aten_request request_;
    c10::SmallVector<sb_aten_argument, 10> arguments_;
    c10::SmallVector<c10::Storage, 4> storages_;
    // These keep alive what the arguments point to.
    std::forward_list<at::Tensor> copies_;
    std::forward_list<c10::DimVector> integer_lists_;
    std::forward_list<std::vector<sb_aten_argument>> lists_;
    bool has_tensors_ = false, has_floats_ = false;
    // The handler may make a result in this tensor, which saves the copy to it.
    const at::Tensor *out_ = nullptr;
    int out_storage_ = -1; // its index in storages_, once it is taken

    void offer_out(const c10::IValue &out) {
        if (out.isTensor() && out.toTensor().is_privateuseone()) {
            out_ = &out.toTensor();
            if (out_->numel() > 0)
                require_memory(*out_);
            await_collectives(*out_, block_of(out_->storage()));
        }
    }

    bool is_like_out(int dtype, int rank, const int64_t *shape, const int64_t *strides) const {
        const auto axes = static_cast<size_t>(rank);
        return types.of(out_->scalar_type()) == dtype && out_->sizes().equals({shape, axes}) &&
               out_->strides().equals({strides, axes});
    }

    static bool take_out(sb_aten_host *host, sb_aten_tensor *y) {
        CCall &call = *static_cast<CCall *>(host);
        if (!call.out_ || call.out_storage_ >= 0 ||
            !call.is_like_out(y->dtype, y->rank, y->shape, y->strides))
            return false;
        call.out_storage_ = static_cast<int>(call.storages_.size());
        y->storage.block = block_of(call.storages_.emplace_back(call.out_->storage()));
        y->offset = call.out_->storage_offset();
        return true;
    }

    // A factory computes in the type of `out`, and so does a reduction into float64 or bool.
    // Integers that go into any other float compute in the default type.
    void follow_out(const c10::IValue &out) {
        const int slot = index_of_word(request_.handler->parameters, "dtype");
        if (slot < 0 || arguments_[slot].kind != SB_ATEN_NONE || !out.isTensor())
            return;
        const auto type = out.toTensor().scalar_type();
        const bool follows = !has_tensors_ || type == at::kDouble || type == at::kBool;
        if (follows || (c10::isFloatingType(type) && !has_floats_)) {
            arguments_[slot] = {.kind = SB_ATEN_DTYPE,
                                .integer = follows ? types.of(type) : request_.default_dtype};
            request_.dtype_argument = slot;
        }
    }

    void describe(sb_aten_argument &argument, const c10::IValue &value, sb_aten_access access) {
        if (value.isTensor()) {
            describe_tensor(argument, value.toTensor(), access);
        } else if (value.isBool()) {
            argument = {.kind = SB_ATEN_BOOL, .integer = value.toBool()};
        } else if (value.isDouble()) {
            argument = {.kind = SB_ATEN_REAL, .real = value.toDouble()};
        } else if (value.isInt()) {
            argument = {.kind = SB_ATEN_INTEGER, .integer = value.toInt()};
        } else if (value.isString()) {
            argument = {.kind = SB_ATEN_TEXT, .text = value.toStringRef().c_str()};
        } else if (value.isList()) {
            describe_list(argument, value, access);
        } else {
            TORCH_CHECK(value.isNone(), "samebits cannot pass on the argument ", value);
        }
    }

    void describe_list(sb_aten_argument &argument, const c10::IValue &list, sb_aten_access access) {
        const c10::ArrayRef<c10::IValue> items = list.toListRef();
        argument.count = static_cast<int>(items.size());
        if (list.isIntList() || list.isBoolList() || list.isSymIntList()) {
            c10::DimVector &integers = integer_lists_.emplace_front();
            for (const c10::IValue &item : items)
                integers.push_back(item.isBool() ? item.toBool() : item.toInt());
            argument.kind = SB_ATEN_INTEGERS;
            argument.integers = integers.data();
            return;
        }
        std::vector<sb_aten_argument> &described = lists_.emplace_front(items.size());
        for (size_t i = 0; i < items.size(); i++)
            describe(described[i], items[i], access);
        argument.kind = SB_ATEN_LIST;
        argument.items = described.data();
    }

    // Numbers and indices may come from the cpu, and are uploaded from dense memory.
    const at::Tensor &usable(const at::Tensor &x, sb_aten_access access) {
        if (access == SB_ATEN_SHAPE_ONLY || (request_.is_on_device && x.is_privateuseone()))
            return x;
        const bool may_move = access == SB_ATEN_READ && (!x.dim() || !x.is_floating_point());
        TORCH_CHECK(x.is_cpu() && (!request_.is_on_device || may_move || request_.crosses_devices),
                    "Expected all tensors to be on the same device, but found ", x.device(),
                    " and ", request_.is_on_device ? the_device : c10::Device(c10::kCPU),
                    ". Note that x.is_cuda is false on this device, so code must go by x.device.");
        // A forked process sends all the memory that a tensor spans.
        const bool is_compact = request_.is_on_device
                                    ? x.is_contiguous()
                                    : !is_forked || x.is_non_overlapping_and_dense();
        if (access == SB_ATEN_WRITTEN || (is_compact && is_aligned(x)))
            return x;
        const BelowAutograd hidden;
        return copies_.emplace_front(x.clone(request_.is_on_device ? c10::MemoryFormat::Contiguous
                                                                   : c10::MemoryFormat::Preserve));
    }

    void describe_tensor(sb_aten_argument &argument, const at::Tensor &given,
                         sb_aten_access access) {
        if (!given.defined())
            return;
        if (given.unsafeGetTensorImpl()->is_wrapped_number())
            return describe(argument, number_in(given), access);
        if (access != SB_ATEN_SHAPE_ONLY)
            require_memory(given);
        const at::Tensor &x = usable(given, access);
        has_tensors_ = true;
        has_floats_ |= x.is_floating_point();
        argument.kind = SB_ATEN_TENSOR;
        argument.tensor = {.dtype = types.of(x.scalar_type()),
                           .rank = static_cast<int>(x.dim()),
                           .shape = x.sizes().data(),
                           .strides = x.strides().data(),
                           .offset = x.storage_offset(),
                           .is_on_device = !x.is_cpu(),
                           .access = access};
        if (access == SB_ATEN_SHAPE_ONLY)
            return;
        if (out_ && !x.is_cpu() && block_of(x.storage()) == block_of(out_->storage()))
            out_ = nullptr;
        if (!x.is_cpu()) {
            Block *block = block_of(x.storage());
            await_collectives(x, block);
            argument.tensor.storage.block = block;
        } else if (access == SB_ATEN_WRITTEN) {
            argument.tensor.storage.data = x.storage().mutable_data();
        } else {
            argument.tensor.storage.data = const_cast<void *>(x.storage().data());
        }
    }

    static c10::IValue number_in(const at::Tensor &wrapped) {
        const void *number = wrapped.const_data_ptr();
        if (wrapped.scalar_type() == at::kBool)
            return *static_cast<const bool *>(number);
        if (wrapped.scalar_type() == at::kLong)
            return *static_cast<const int64_t *>(number);
        TORCH_INTERNAL_ASSERT(wrapped.scalar_type() == at::kDouble);
        return *static_cast<const double *>(number);
    }

    static bool allocate_storage(sb_aten_host *host, uint64_t bytes, sb_aten_storage *described) {
        CCall &call = *static_cast<CCall *>(host);
        c10::Allocator *source = call.request_.is_on_device ? &allocator : c10::GetCPUAllocator();
        try {
            const c10::Storage &storage =
                call.storages_.emplace_back(c10::Storage::use_byte_size_t(), bytes, source, true);
            if (call.request_.is_on_device)
                described->block = block_of(storage);
            else
                described->data = storage.mutable_data();
            return true;
        } catch (const std::exception &) {
            return false;
        }
    }

    c10::IValue tensor_of(const sb_aten_result &y) const {
        for (size_t i = 0; y.argument >= 0; i++)
            if (signature_.parameters[i].slot == y.argument)
                return stack_[i];
        if (y.storage >= 0 && y.storage == out_storage_ && y.offset == out_->storage_offset() &&
            is_like_out(y.dtype, y.rank, y.shape, y.strides))
            return *out_;
        c10::Allocator *source = request_.is_on_device ? &allocator : c10::GetCPUAllocator();
        const auto rank = static_cast<size_t>(y.rank);
        return tensor_in(y.storage >= 0
                             ? storages_[y.storage]
                             : c10::Storage(c10::Storage::use_byte_size_t(), 0, source, true),
                         c10::scalarTypeToTypeMeta(types.to_pytorch[y.dtype]), {y.shape, rank},
                         {y.strides, rank}, y.offset);
    }

    static void keep_result(sb_aten_host *host, const sb_aten_result *y) {
        CCall &call = *static_cast<CCall *>(host);
        call.results.push_back(y->kind == SB_ATEN_TENSOR    ? call.tensor_of(*y)
                               : y->kind == SB_ATEN_NONE    ? c10::IValue(at::Tensor())
                               : y->kind == SB_ATEN_BOOL    ? c10::IValue(y->integer != 0)
                               : y->kind == SB_ATEN_INTEGER ? c10::IValue(y->integer)
                                                            : c10::IValue(y->real));
    }

    at::Generator generator() const {
        if (signature_.generator >= 0 && stack_[signature_.generator].isGenerator())
            return stack_[signature_.generator].toGenerator();
        const std::lock_guard lock(device_generator_mutex);
        const bool has_own = request_.is_on_device && device_generator.defined();
        return has_own ? device_generator : at::detail::getDefaultCPUGenerator();
    }

    // Gives what `random_` gives an int64. The gate has checked that the generator is the cpu's.
    static uint64_t draw_seed(sb_aten_host *host) {
        at::Generator generator = static_cast<CCall *>(host)->generator();
        const std::lock_guard lock(generator.mutex());
        return generator.get<at::CPUGeneratorImpl>()->random64() & INT64_MAX;
    }
};

} // namespace samebits
