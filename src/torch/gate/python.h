// Calls the package's Python code. That goes through PyTorch's dispatcher, which converts the
// arguments and carries exceptions, so the gate needs no header of Python's.
#pragma once

#include "memory.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>

namespace samebits {

using torch::jit::Stack;

// No tensor has this key. Python registers a kernel there for each op that it is asked about.
constexpr c10::DispatchKey python_key = c10::DispatchKey::PrivateUse3;

// Python reads these at the start of such a kernel. The package's _gate/requests.py lists the
// words.
inline thread_local const char *request;
inline thread_local sb_aten_failure failure;

// Hides what a handler does from autograd, autocast, tracers, modes and transforms, which have all
// seen the op itself. Lazy conjugates, negations and zeros are still resolved.
struct BelowAutograd {
    static constexpr c10::DispatchKeySet below{c10::DispatchKeySet::FULL_AFTER,
                                               c10::DispatchKey::BackendSelect};
    static constexpr c10::DispatchKeySet kept{
        c10::DispatchKey::BackendSelect, c10::DispatchKey::Conjugate, c10::DispatchKey::Negative,
        c10::DispatchKey::ZeroTensor};
    c10::impl::ExcludeDispatchKeyGuard guard{c10::DispatchKeySet(c10::DispatchKeySet::FULL) ^
                                             (below | kept)};
};

// Calls one of the functions that Python has defined for the gate.
inline Stack call_service(const char *name, Stack stack) {
    const BelowAutograd hidden;
    c10::Dispatcher::singleton().findSchemaOrThrow(name, "").callBoxed(stack);
    return stack;
}

// Call it before a tensor on the device is read or written.
inline void await_collectives(const at::Tensor &x, const Block *block) {
    if (block && block->awaited)
        call_service("samebits_gate::deliver_into", {x});
}

inline void prepare_python(const c10::OperatorHandle &op) {
    call_service("samebits_gate::prepare", {op.schema().name(), op.schema().overload_name()});
}

// The op must have been prepared.
inline void call_python(const c10::OperatorHandle &op, const char *reason, Stack *stack) {
    const BelowAutograd hidden;
    const auto before = at::impl::PythonTorchFunctionTLS::get_disabled_state();
    at::impl::PythonTorchFunctionTLS::set_disabled_state(at::impl::ALL_DISABLED);
    const auto restore = c10::make_scope_exit(
        [before] { at::impl::PythonTorchFunctionTLS::set_disabled_state(before); });
    request = reason;
    op.redispatchBoxed(c10::DispatchKeySet(python_key), stack);
}

// Holds the contexts' lock, with the context for a call's tensors open. This thread may have
// Python's global lock, which the holder may need, so only Python waits.
struct ContextLock {
    sb_context *held = nullptr; // stays NULL in a forked child

    explicit ContextLock(bool is_on_device) {
        std::atomic<sb_context *> &known = is_on_device ? context : context_for_cpu;
        while (!(held = known) || !sb_python_try_lock()) {
            const Stack opened = call_service("samebits_gate::wait_for_context", {is_on_device});
            known = held = reinterpret_cast<sb_context *>(opened[0].toInt());
            if (!held)
                return;
        }
    }
    ~ContextLock() {
        if (held)
            sb_python_unlock();
    }
};

} // namespace samebits
