// Finds out what kind of operands a call has.
#pragma once

#include "memory.h"

#include <ATen/core/ivalue.h>

#include <array>

namespace samebits {

// Maps PyTorch's types to the library's, which are 0 for those that it lacks, and back.
struct Types {
    std::array<int, 256> to_library{};
    std::array<at::ScalarType, 256> to_pytorch{};

    Types() {
        const std::pair<at::ScalarType, const char *> names[] = {
            {at::kFloat, "float32"},     {at::kDouble, "float64"}, {at::kHalf, "float16"},
            {at::kBFloat16, "bfloat16"}, {at::kBool, "bool"},      {at::kByte, "uint8"},
            {at::kChar, "int8"},         {at::kShort, "int16"},    {at::kInt, "int32"},
            {at::kLong, "int64"}};
        for (const auto &[type, name] : names) {
            to_library[static_cast<size_t>(type)] = sb_aten_dtype_named(name);
            to_pytorch[sb_aten_dtype_named(name)] = type;
        }
    }
    int of(at::ScalarType type) const {
        return to_library[static_cast<size_t>(type)];
    }
};
inline const Types types;

// A call is of the last of these kinds that any of its operands has.
enum class Kind {
    plain,
    many_axes,
    other_type, // one that the library lacks, a negated view, or zeros without memory
    complex,
    sparse,
    other_layout, // nested, quantised, or without a storage
};

struct Operands {
    Kind kind = Kind::plain;
    bool has_floats = false;

    void add_type(at::ScalarType type) {
        has_floats |= !c10::isIntegralType(type, true) && !c10::isBitsType(type);
        if (c10::isComplexType(type))
            raise_to(Kind::complex);
        else if (!types.of(type))
            raise_to(Kind::other_type);
    }

    void add_layout(at::Layout layout) {
        if (layout != at::kStrided)
            raise_to(layout == at::kMkldnn || layout == at::kJagged ? Kind::other_layout
                                                                    : Kind::sparse);
    }

    void add_rank(size_t rank) {
        if (rank > SB_ATEN_MAX_RANK)
            raise_to(Kind::many_axes);
    }

    void add(const c10::IValue &value) {
        if (value.isTensor()) {
            add_tensor(value.toTensor());
        } else if (value.isComplexDouble()) {
            add_type(at::kComplexDouble);
        } else if (value.isList() && !value.isIntList()) {
            for (const c10::IValue &item : value.toListRef())
                add(item);
        }
    }

  private:
    void raise_to(Kind other) {
        kind = std::max(kind, other);
    }

    void add_tensor(const at::Tensor &x) {
        if (!x.defined())
            return;
        add_type(x.scalar_type());
        if (x.is_nested() || x.is_quantized())
            raise_to(Kind::other_layout);
        else if (x.layout() != at::kStrided)
            add_layout(x.layout());
        else if (!x.has_storage())
            raise_to(Kind::other_layout);
        else if (x.is_neg() || x._is_zerotensor())
            raise_to(Kind::other_type);
        else
            add_rank(x.dim());
    }
};

} // namespace samebits
