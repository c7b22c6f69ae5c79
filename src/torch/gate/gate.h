// Decides, for each call of an op, who runs it. The gate is a kernel at the key BackendSelect,
// which lies below autograd, modes and subclasses, and is in force in every thread. It refuses by
// default.
#pragma once

#include "c_call.h"
#include "copies.h"
#include "threads.h"

namespace samebits {

using c10::DispatchKey;
using c10::DispatchKeySet;

// `samebits run` sets this, so that a program that reads torch.empty still repeats.
inline std::atomic<bool> zeroes_allocations;

inline bool is_composite(const c10::OperatorHandle &op) {
    return op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
           !op.hasKernelForDispatchKey(DispatchKey::CPU);
}

class Gate final : public c10::OperatorKernel {
  public:
    Gate(const c10::OperatorHandle &op, const Rule &rule)
        : op_(op), rule_(rule), signature_(op.schema(), rule.c_handler),
          is_copy_(op.schema().name() == "aten::copy_"),
          // Even for integers, a random sample or a resizing can compute with floats.
          always_has_floats_(op.hasTag(at::Tag::nondeterministic_seeded) ||
                             op.schema().name().find("upsample") != std::string::npos) {
        // A factory has a kernel here already, which chooses the backend from its arguments.
        if (signature_.device >= 0 && op.hasKernelForDispatchKey(DispatchKey::BackendSelect))
            selector_ = op.getComputedKernelForDispatchKey(DispatchKey::BackendSelect);
    }

    void operator()(const c10::OperatorHandle &, DispatchKeySet keys, Stack *stack);

  private:
    enum class Backend { cpu, device, none, foreign };

    struct Call {
        DispatchKeySet keys;
        Stack *stack;
        Backend backend;
        Operands operands;
    };

    const c10::OperatorHandle op_;
    const Rule rule_;
    const Signature signature_;
    const bool is_copy_, always_has_floats_;
    std::optional<c10::SafeKernelFunction> selector_;
    std::atomic<bool> is_prepared_{false};

    size_t argument_count() const {
        return signature_.parameters.size();
    }

    c10::ArrayRef<c10::IValue> arguments(const Call &call) const {
        return torch::jit::last(*call.stack, argument_count());
    }

    c10::IValue &argument(const Call &call, int index) const {
        return torch::jit::peek(*call.stack, index, argument_count());
    }

    // A request for CUDA that no patch has caught leads to the device too.
    Backend backend_of(const Call &call) const {
        // A fake tensor has the key of Meta and that of its device, and only the higher counts.
        const c10::BackendComponent highest = call.keys.highestBackendKey();
        if (highest == c10::BackendComponent::MetaBit)
            return Backend::none;
        if (signature_.device >= 0 && argument(call, signature_.device).isDevice()) {
            c10::IValue &device = argument(call, signature_.device);
            if (device.toDevice().is_cuda() && caller != Caller::pytorch)
                device = the_device;
            const c10::DeviceType type = device.toDevice().type();
            return type == c10::kCPU     ? Backend::cpu
                   : type == device_type ? Backend::device
                   : type == c10::kMeta  ? Backend::none
                                         : Backend::foreign;
        }
        if (highest == c10::BackendComponent::InvalidBit)
            return signature_.device >= 0 ? Backend::cpu : Backend::none;
        return highest == c10::BackendComponent::CPUBit           ? Backend::cpu
               : highest == c10::BackendComponent::PrivateUse1Bit ? Backend::device
                                                                  : Backend::foreign;
    }

    Operands operands_of(const Call &call) const {
        Operands operands{.has_floats = always_has_floats_};
        for (const c10::IValue &value : arguments(call))
            operands.add(value);
        if (signature_.dtype >= 0 && argument(call, signature_.dtype).isInt())
            operands.add_type(argument(call, signature_.dtype).toScalarType());
        if (signature_.layout >= 0 && argument(call, signature_.layout).isInt())
            operands.add_layout(argument(call, signature_.layout).toLayout());
        if (signature_.size >= 0)
            operands.add_rank(argument(call, signature_.size).toListRef().size());
        return operands;
    }

    void redispatch(const Call &call) const {
        if (selector_)
            selector_->callBoxed(op_, call.keys, call.stack);
        else
            op_.redispatchBoxed(call.keys, call.stack);
    }

    // PyTorch's sparse kernels trust their indices, but those that the device shares follow none.
    // Some add up repeated entries by another op, which the gate must see.
    void run_sparse_kernel(const Call &call) const {
        const CalledBy inner(Caller::handler);
        const bool follows_indices =
            call.backend == Backend::cpu &&
            !op_.hasKernelForDispatchKey(DispatchKey::SparsePrivateUse1) &&
            !op_.hasKernelForDispatchKey(DispatchKey::SparseCsrPrivateUse1);
        for (size_t i = 0; follows_indices && i < argument_count(); i++) {
            const c10::IValue &x = arguments(call)[i];
            if (x.isTensor() && !op_.schema().arguments()[i].is_out() &&
                (x.toTensor().is_sparse() || x.toTensor().key_set().has(DispatchKey::SparseCsr)))
                call_service("samebits_gate::check_sparse", {x});
        }
        redispatch(call);
    }

    // On the device, a kernel of PyTorch's calls other ops, or else the op runs on the host.
    void run_pytorchs_kernel(const Call &call) const {
        if (call.operands.kind == Kind::sparse)
            return run_sparse_kernel(call);
        const CalledBy inner(call.backend == Backend::cpu ? Caller::pytorch : Caller::handler);
        redispatch(call);
    }

    void run_in_parts(const Call &call) const {
        const CalledBy inner(Caller::handler);
        redispatch(call);
    }

    // Integer arithmetic is exact. Returns false, with the stack as it was, if the result has
    // floats.
    bool run_on_integers(const Call &call) {
        if (call.backend == Backend::device) {
            ask_python(call, "on the host");
            return true;
        }
        const c10::SmallVector<c10::IValue, 6> kept(arguments(call));
        run_pytorchs_kernel(call);
        const size_t result_count = op_.schema().returns().size();
        Operands results;
        for (const c10::IValue &value : torch::jit::last(*call.stack, result_count))
            results.add(value);
        if (results.has_floats) {
            torch::jit::drop(*call.stack, result_count);
            call.stack->insert(call.stack->end(), kept.begin(), kept.end());
        }
        return !results.has_floats;
    }

    void allocate_zeros(const Call &call) const {
        const auto bytes_in = [](const at::Tensor &x) {
            return x.has_storage() && !x.is_nested() ? x.storage().nbytes() : 0;
        };
        const bool resizes = !signature_.targets.empty();
        const size_t before =
            resizes ? bytes_in(argument(call, signature_.targets[0]).toTensor()) : 0;
        run_pytorchs_kernel(call);
        const at::Tensor y = call.stack->back().toTensor();
        const BelowAutograd hidden;
        if (bytes_in(y) > before)
            bytes_of(y.storage(), before, bytes_in(y)).zero_();
    }

    void ask_python(const Call &call, const char *reason) {
        const CalledBy inner(Caller::handler);
        if (!is_prepared_) {
            prepare_python(op_);
            is_prepared_ = true;
        }
        call_python(op_, reason, call.stack);
    }

    // A handler returns new tensors, and the in-place and `out` forms copy them to their targets.
    void store(const Call &call, c10::ArrayRef<c10::IValue> targets) {
        if (op_.schema().returns().size() != targets.size())
            return;
        for (size_t i = 0; i < targets.size(); i++) {
            c10::IValue &result = torch::jit::peek(*call.stack, i, targets.size());
            if (!targets[i].isTensor() || targets[i].toTensor().is_same(result.toTensor()))
                continue;
            const at::Tensor &target = targets[i].toTensor(), &y = result.toTensor();
            const BelowAutograd hidden;
            const CalledBy inner(Caller::handler);
            if (y.defined() && !c10::canCast(y.scalar_type(), target.scalar_type()))
                call_service("samebits_gate::refuse_cast", {y.scalar_type(), target.scalar_type()});
            if (y.defined() && signature_.has_out && target.layout() == at::kStrided)
                target.resize_(y.sizes());
            if (y.defined())
                target.copy_(y);
            result = targets[i];
        }
    }

    c10::SmallVector<c10::IValue, 2> targets_of(const Call &call) const {
        c10::SmallVector<c10::IValue, 2> targets;
        for (const int index : signature_.targets)
            targets.push_back(argument(call, index));
        return targets;
    }

    void run_in_python(const Call &call, const char *reason) {
        const auto targets = targets_of(call);
        ask_python(call, reason);
        store(call, targets);
    }

    void push_results(const Call &call, c10::SmallVector<c10::IValue, 3> &results) const {
        const auto &returns = op_.schema().returns();
        torch::jit::drop(*call.stack, argument_count());
        if (returns.size() == 1 && returns[0].type()->kind() == c10::TypeKind::ListType) {
            c10::List<at::Tensor> list;
            for (c10::IValue &y : results)
                list.push_back(std::move(y).toTensor());
            call.stack->emplace_back(std::move(list));
            return;
        }
        TORCH_INTERNAL_ASSERT(results.size() == returns.size(), op_.operator_name());
        for (size_t i = 0; i < results.size(); i++) {
            // An integer in the place of a tensor, such as a seed, stays on the cpu.
            if (results[i].isInt() && returns[i].type()->kind() == c10::TypeKind::TensorType)
                results[i] = integer_on_cpu(results[i].toInt());
            call.stack->push_back(std::move(results[i]));
        }
    }

    void run_in_c(const Call &call) {
        if (!signature_.fits_handler)
            return ask_python(call, "refuse");
        const CalledBy inner(Caller::handler);
        const bool is_on_device = call.backend == Backend::device;
        const bool crosses_devices =
            is_copy_ && is_on_device &&
            argument(call, 0).toTensor().is_cpu() != argument(call, 1).toTensor().is_cpu();
        if (crosses_devices) {
            const BelowAutograd hidden;
            if (stage_copy(argument(call, 0).toTensor(), argument(call, 1)))
                return torch::jit::drop(*call.stack, argument_count() - 1);
        }
        if (signature_.generator >= 0 && argument(call, signature_.generator).isGenerator())
            at::check_generator<at::CPUGeneratorImpl>(
                argument(call, signature_.generator).toGenerator());
        CCall c_call(rule_, signature_, arguments(call), is_on_device, crosses_devices);
        switch (c_call.run()) {
        case SB_ATEN_DONE: {
            const auto targets = targets_of(call);
            push_results(call, c_call.results);
            return store(call, targets);
        }
        case SB_ATEN_FAILED:
            return ask_python(call, "failed");
        case SB_ATEN_UNSUPPORTED:
            return ask_python(call, "unsupported");
        case SB_ATEN_LEFT_TO_PYTORCH:
            return leave_to_pytorch(call);
        }
    }

    void leave_to_pytorch(const Call &call) {
        if (rule_.is_exact)
            run_pytorchs_kernel(call);
        else if (op_.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd))
            run_in_parts(call);
        else if (call.operands.has_floats || !run_on_integers(call))
            ask_python(call, "refuse");
    }

    // Returns the request by which Python would serve these operands, or NULL if no handler does.
    const char *handler_for(Kind kind) const {
        const bool takes_plain = rule_.c_handler || rule_.has_python_handler;
        switch (kind) {
        case Kind::plain:
            return takes_plain ? "plain" : nullptr;
        case Kind::many_axes:
            return takes_plain ? "many axes" : nullptr;
        case Kind::other_type:
            return rule_.takes_other_types ? "other types" : nullptr;
        case Kind::complex:
            return rule_.takes_complex ? "complex" : nullptr;
        case Kind::sparse:
            return rule_.takes_sparse ? "sparse" : nullptr;
        default:
            return nullptr;
        }
    }

    bool is_exact_on_cpu(const Call &call) const {
        if (!is_copy_ || call.operands.kind > Kind::many_axes)
            return true;
        const at::Tensor &y = argument(call, 0).toTensor(), &x = argument(call, 1).toTensor();
        if (y.scalar_type() == x.scalar_type())
            return true;
        const BelowAutograd hidden;
        const CalledBy inner(Caller::pytorch);
        return !cast_depends_on_processor(y, x);
    }

    // An op on lists may have a C handler beside its parts, for plain tensors on one device. That
    // of an exact op serves only the device.
    bool suits_list_handler(const Call &call) const {
        if (rule_.is_exact && call.backend == Backend::cpu)
            return false;
        if (!rule_.c_handler || signature_.has_out || operands_of(call).kind != Kind::plain)
            return false;
        for (const c10::IValue &value : arguments(call))
            if (value.isTensorList())
                for (const c10::IValue &x : value.toListRef())
                    if (x.toTensor().is_cpu() != (call.backend == Backend::cpu))
                        return false;
        return call.backend != Backend::foreign;
    }

    void route(Call &call) {
        if (rule_.in_parts)
            return suits_list_handler(call) ? run_in_c(call) : run_in_parts(call);
        if (rule_.takes_everything)
            return ask_python(call, "everything");
        if (rule_.allocates && zeroes_allocations && caller == Caller::program)
            return allocate_zeros(call);
        call.operands = operands_of(call);
        const bool is_on_cpu = call.backend == Backend::cpu;
        const char *handler =
            call.backend == Backend::foreign ? nullptr : handler_for(call.operands.kind);
        if (rule_.is_exact && (!handler || (is_on_cpu && is_exact_on_cpu(call))))
            return run_pytorchs_kernel(call);
        const bool takes_integers = is_on_cpu ? rule_.takes_cpu_integers : rule_.takes_integers;
        const bool is_handlers = rule_.is_exact || call.operands.has_floats ||
                                 (handler && takes_integers && call.operands.kind == Kind::plain);
        if (!is_handlers && run_on_integers(call))
            return;
        if (!handler)
            return ask_python(call, "refuse");
        if (rule_.c_handler && call.operands.kind == Kind::plain)
            return run_in_c(call);
        run_in_python(call, handler);
    }
};

void claim_new_ops();

inline void Gate::operator()(const c10::OperatorHandle &, DispatchKeySet keys, Stack *stack) {
    Call call{.keys = keys & BelowAutograd::below, .stack = stack};
    call.backend = backend_of(call);
    if (call.backend == Backend::none ||
        (call.backend == Backend::cpu && caller == Caller::pytorch))
        return redispatch(call);
    if (caller == Caller::program) {
        keep_scripts_unoptimised();
        claim_new_ops();
    }
    // Autocast has seen the op itself, and must not see its parts.
    const c10::impl::ExcludeDispatchKeyGuard without_autocast(c10::autocast_dispatch_keyset);
    const KeepingSubnormals subnormals;
    route(call);
}

} // namespace samebits
