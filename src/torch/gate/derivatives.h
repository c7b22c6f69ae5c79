// Stands before an op's kernel in autograd, and hands Python only the calls that need a formula.
#pragma once

#include "python.h"

#include <c10/core/GradMode.h>

namespace samebits {

class Derivatives final : public c10::OperatorKernel {
  public:
    // Python has registered its kernel at a key that no tensor has.
    Derivatives(const c10::OperatorHandle &op, bool also_if_tracked)
        : pytorchs_(op.getComputedKernelForDispatchKey(c10::DispatchKey::AutogradCPU)),
          pythons_(op.getComputedKernelForDispatchKey(c10::DispatchKey::AutogradPrivateUse3)),
          also_if_tracked_(also_if_tracked) {}

    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, Stack *stack) {
        const bool records = also_if_tracked_ && c10::GradMode::is_enabled();
        bool needs_formula = false;
        for (const c10::IValue &value : torch::jit::last(*stack, op.schema().arguments().size()))
            if (value.isTensor() && value.toTensor().defined())
                needs_formula |= (records && value.toTensor().requires_grad()) ||
                                 value.toTensor()._fw_grad(0).defined();
        (needs_formula ? pythons_ : pytorchs_).callBoxed(op, keys, stack);
    }

  private:
    const c10::SafeKernelFunction pytorchs_, pythons_;
    const bool also_if_tracked_;
};

} // namespace samebits
