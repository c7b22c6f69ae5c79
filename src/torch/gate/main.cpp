// Puts the gate before PyTorch's ops, and defines the functions that the Python package calls. No
// object suits two versions of PyTorch, so this file is compiled at first use, and is kept small.
#define TORCH_ASSERT_ONLY_METHOD_OPERATORS
#include "derivatives.h"
#include "device.h"
#include "gate.h"

namespace samebits {

// The dispatcher calls this under its own lock, so a new op can only be noted here.
struct NewOps final : c10::OpRegistrationListener {
    static inline std::mutex mutex;
    static inline std::vector<c10::OperatorHandle> unclaimed;
    static inline std::atomic<bool> has_any;

    void onOperatorRegistered(const c10::OperatorHandle &op) override {
        const std::lock_guard lock(mutex);
        unclaimed.push_back(op);
        has_any = true;
    }
    void onOperatorDeregistered(const c10::OperatorHandle &op) override {
        const std::lock_guard lock(mutex);
        std::erase(unclaimed, op);
    }
};

struct NoWarnings final : c10::WarningHandler {
    void process(const c10::Warning &) override {}
};

bool is_view(const c10::OperatorHandle &op) {
    const auto &parameters = op.schema().arguments();
    const auto is_aliased = [](const c10::Argument &x) { return x.alias_info() != nullptr; };
    return !op.schema().is_mutable() &&
           std::any_of(parameters.begin(), parameters.end(), is_aliased);
}

// Views compute nothing, and the parts of a composite op come to the gate by themselves. An op
// outside aten may get its kernels later, so Python looks at those when it is refused.
void claim(const c10::OperatorHandle &op) {
    const std::string &name = op.schema().name();
    const Rule *rule = find_rule(op.operator_name());
    const bool is_aten = name.starts_with("aten::");
    if (name.starts_with("samebits_gate::") || (is_aten && (is_view(op) || is_composite(op))) ||
        (is_aten && op.hasTag(at::Tag::inplace_view) && !rule))
        return;
    const Rule unlisted{.is_exact = op.hasTag(at::Tag::view_copy)};
    auto kernel = c10::KernelFunction::makeFromBoxedFunctor(
        std::make_unique<Gate>(op, rule ? *rule : unlisted));
    // The registration lasts as long as its handle.
    new c10::RegistrationHandleRAII(c10::Dispatcher::singleton().registerImpl(
        op.operator_name(), DispatchKey::BackendSelect, std::move(kernel), std::nullopt, nullptr,
        "the gate of samebits"));
}

void claim_new_ops() {
    if (!NewOps::has_any)
        return;
    std::vector<c10::OperatorHandle> ops;
    {
        const std::lock_guard lock(NewOps::mutex);
        ops.swap(NewOps::unclaimed);
        NewOps::has_any = false;
    }
    // PyTorch warns that the kernels of its factories are replaced.
    NoWarnings silence;
    const c10::WarningUtils::WarningHandlerGuard guard(&silence);
    for (const c10::OperatorHandle &op : ops)
        claim(op);
}

// An op that the gate has let through, and that has no kernel for the device, comes here.
void run_on_host(const c10::OperatorHandle &op, Stack *stack) {
    const CalledBy inner(Caller::handler);
    prepare_python(op);
    call_python(op, is_view(op) ? "refuse" : "on the host", stack);
}

} // namespace samebits

using namespace samebits;

// The flags are words, as in "EXACT COMPLEX". Add all rules before the gate is installed.
SB_API void sb_gate_add_rule(const char *name, const sb_aten_handler *c_handler,
                             const char *flags) {
    rules[name] = rule_with(c_handler, flags);
    if (const std::string_view key = name; key.ends_with('*'))
        prefixes.emplace_back(key.substr(0, key.size() - 1));
}

SB_API void sb_gate_install() {
    register_device();
    for (const DispatchKey key : {DispatchKey::PrivateUse1, DispatchKey::SparsePrivateUse1,
                                  DispatchKey::SparseCsrPrivateUse1})
        lasting_library("_", key).fallback(
            torch::CppFunction::makeFromBoxedFunction<run_on_host>());
    new c10::RegistrationHandleRAII(
        c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<NewOps>()));
    claim_new_ops();
    keep_scripts_unoptimised();
}

SB_API void sb_gate_claim_new_ops() {
    claim_new_ops();
}

SB_API void sb_gate_divert_derivatives(const char *name, bool also_if_tracked) {
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    const c10::OperatorHandle op = dispatcher.findSchemaOrThrow(name, "");
    const auto kernel = c10::KernelFunction::makeFromBoxedFunctor(
        std::make_unique<Derivatives>(op, also_if_tracked));
    for (const DispatchKey key : {DispatchKey::AutogradCPU, DispatchKey::AutogradPrivateUse1})
        new c10::RegistrationHandleRAII(dispatcher.registerImpl(
            op.operator_name(), key, kernel, std::nullopt, nullptr, "the derivatives of samebits"));
}

SB_API const char *sb_gate_request() {
    return request;
}

SB_API const char *sb_gate_failure(int *status, int *cause) {
    *status = failure.status;
    *cause = failure.cause;
    return failure.message;
}

// Returns the caller that this replaces.
SB_API int sb_gate_set_caller(int now) {
    return static_cast<int>(std::exchange(caller, static_cast<Caller>(now)));
}

SB_API void sb_gate_zero_allocations() {
    zeroes_allocations = true;
}

// NULL lets the device share the cpu's generator.
SB_API void sb_gate_set_device_generator(c10::GeneratorImpl *generator) {
    const std::lock_guard lock(device_generator_mutex);
    device_generator =
        generator ? at::Generator(c10::intrusive_ptr<c10::GeneratorImpl>::reclaim_copy(generator))
                  : at::Generator();
}

// OpenCL does not survive a fork, so a child must not even release a buffer.
SB_API void sb_gate_forget_context() {
    is_forked |= context || context_for_cpu;
    context = context_for_cpu = nullptr;
}

// Makes the next op on the cpu ask Python for its context.
SB_API void sb_gate_forget_placement() {
    context_for_cpu = nullptr;
}

// From now on, this thread's ops run as a handler's do, on these contexts. It may call only ops
// whose handlers are in C, as those in Python take the program's contexts.
SB_API void sb_gate_use_own_contexts(sb_context *for_device, sb_context *for_cpu) {
    own_contexts = {.for_device = for_device, .for_cpu = for_cpu};
    caller = Caller::handler;
}

// Changes the number of results that collectives owe a tensor's storage.
SB_API void sb_gate_count_awaited(const c10::TensorImpl *x, int change) {
    if (Block *block = block_of(x->storage()))
        block->awaited += change;
}

// Finds the buffer of a tensor's storage; an empty one has none. Hold the context's lock.
SB_API sb_status sb_gate_buffer(sb_context *opened, cl_mem *buffer, const c10::TensorImpl *x) {
    context = opened;
    Block *block = block_of(x->storage());
    const bool is_new = block && !block->buffer;
    const sb_status status =
        is_new ? sb_memory_create(opened, &block->buffer, block->bytes) : SB_OK;
    *buffer = block ? block->buffer : nullptr;
    return status;
}
