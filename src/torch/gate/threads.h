// Keeps the state that the gate has for each thread.
#pragma once

#include <ATen/Context.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>

#include <cfloat>

namespace samebits {

// Says whose code is calling an op. The package's _gate/__init__.py has the same numbers.
enum class Caller {
    program,
    handler, // or a kernel that only calls other ops
    pytorch, // a kernel for the cpu that the gate has let through, whose own ops then pass too
};
inline thread_local Caller caller = Caller::program;

struct CalledBy {
    Caller before;

    explicit CalledBy(Caller now) : before(std::exchange(caller, now)) {}
    ~CalledBy() {
        caller = before;
    }
};

// TorchScript's passes would rewrite formulas and their gradients after a few calls. The setting is
// the thread's own, so each op renews it.
inline void keep_scripts_unoptimised() {
    torch::jit::setGraphExecutorOptimize(false);
}

// PyTorch's comparisons and casts, and Python's, obey the thread's flush-to-zero setting.
struct KeepingSubnormals {
    static inline volatile float smallest_normal = FLT_MIN;
    const bool was_flushing = !(smallest_normal / 2 > 0);

    KeepingSubnormals() {
        if (was_flushing)
            at::globalContext().setFlushDenormal(false);
    }
    ~KeepingSubnormals() {
        if (was_flushing)
            at::globalContext().setFlushDenormal(true);
    }
};

} // namespace samebits
