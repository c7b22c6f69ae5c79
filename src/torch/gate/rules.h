// Holds the table of ops as the gate needs it, and what an op's schema says.
#pragma once

#include "../interface.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <map>
#include <string>
#include <vector>

namespace samebits {

// Joins an op's rows. The flags are those of `Takes` and `Runner` in the package's _rows.py.
struct Rule {
    const sb_aten_handler *c_handler = nullptr;
    bool has_python_handler = false; // for dense, real tensors
    bool in_parts = false;
    bool takes_everything = false;
    bool is_exact = false;
    bool allocates = false;
    bool takes_integers = false, takes_cpu_integers = false;
    bool takes_complex = false, takes_sparse = false, takes_other_types = false;
    bool needs_one_type = false;
    sb_aten_precision precision = SB_ATEN_WIDENED;
};

// The keys are names such as "aten::add", overloads such as "aten::add.out", and patterns such as
// "c10d::*".
inline std::map<std::string, Rule> rules;
inline std::vector<std::string> prefixes; // of those patterns

// Returns the index of the word in a list that spaces or commas separate, or -1.
inline int index_of_word(const std::string &list, const std::string &word) {
    int index = 0;
    for (size_t start = 0; start < list.size(); index++) {
        const size_t end = std::min(list.find_first_of(", ", start), list.size());
        if (list.compare(start, end - start, word) == 0)
            return index;
        start = list.find_first_not_of(", ", end);
    }
    return -1;
}

inline Rule rule_with(const sb_aten_handler *c_handler, const std::string &flags) {
    const auto has = [&](const char *flag) { return index_of_word(flags, flag) >= 0; };
    return {.c_handler = c_handler,
            .has_python_handler = has("PYTHON"),
            .in_parts = has("PARTS"),
            .takes_everything = has("EVERYTHING"),
            .is_exact = has("EXACT"),
            .allocates = has("ALLOCATES"),
            .takes_integers = has("INTEGERS") || has("CPU_INTEGERS"),
            .takes_cpu_integers = has("CPU_INTEGERS"),
            .takes_complex = has("COMPLEX"),
            .takes_sparse = has("SPARSE"),
            .takes_other_types = has("OTHER_TYPES"),
            .needs_one_type = has("ONE_TYPE"),
            .precision = has("AS_GIVEN") || has("EXACT") ? SB_ATEN_AS_GIVEN
                         : has("HALVES")                 ? SB_ATEN_HALVES
                                                         : SB_ATEN_WIDENED};
}

// An in-place form without a rule has that of the plain one. Returns NULL for an op without any.
inline const Rule *find_rule(const c10::OperatorName &op) {
    const std::string &name = op.name;
    const std::string plain = name.back() == '_' ? name.substr(0, name.size() - 1) : name;
    for (const std::string &key : {name + "." + op.overload_name, name, plain})
        if (const auto found = rules.find(key); found != rules.end())
            return &found->second;
    for (const std::string &prefix : prefixes)
        if (name.starts_with(prefix))
            return &rules.at(prefix + "*");
    return nullptr;
}

// Says what one parameter of the schema is to a C handler.
struct Parameter {
    int slot = -1; // among the handler's parameters
    sb_aten_access access = SB_ATEN_READ;
    bool is_dtype = false;
    bool is_running_statistic = false; // which batch norm writes, though its schema does not say so
    bool is_seed = false;              // a tensor on the cpu, which the handler gets as a number
};

// Holds what the gate knows of one overload before any call. An index of -1 means none.
struct Signature {
    std::vector<Parameter> parameters;
    std::vector<int> targets; // the arguments that take the results of an in-place or `out` form
    bool has_out = false;
    bool fits_handler = true; // the C handler names every parameter
    int slot_count = 0;
    int device = -1, layout = -1, dtype = -1, generator = -1, training = -1, size = -1;

    Signature(const c10::FunctionSchema &schema, const sb_aten_handler *handler) {
        const std::string names = handler ? handler->parameters : "";
        slot_count =
            handler ? 1 + static_cast<int>(std::count(names.begin(), names.end(), ',')) : 0;
        for (const c10::Argument &argument : schema.arguments())
            add(argument, names);
        const bool writes_first = !parameters.empty() && parameters[0].access == SB_ATEN_WRITTEN;
        if (!has_out && writes_first && schema.name().back() == '_')
            targets.push_back(0);
        if (device >= 0 && schema.arguments()[0].name() == "self")
            parameters[0].access = SB_ATEN_SHAPE_ONLY;
    }

  private:
    void add(const c10::Argument &argument, const std::string &names) {
        const std::string &name = argument.name(), type = argument.real_type()->str();
        const int index = static_cast<int>(parameters.size());
        const bool is_written = argument.alias_info() && argument.alias_info()->isWrite();
        Parameter &parameter = parameters.emplace_back();
        parameter.access = is_written ? SB_ATEN_WRITTEN : SB_ATEN_READ;
        parameter.is_dtype = type.starts_with("ScalarType");
        parameter.is_running_statistic = name.starts_with("running_");
        parameter.is_seed = name.starts_with("philox_");
        if (is_written && argument.kwarg_only()) {
            has_out = true;
            targets.push_back(index);
        } else if (name == "device" && type.starts_with("Device")) {
            device = index;
        } else if (name == "layout" && type.starts_with("Layout")) {
            layout = index;
        } else if (name == "generator") {
            generator = index;
        } else if (name != "pin_memory") {
            parameter.slot = index_of_word(names, name);
            fits_handler &= parameter.slot >= 0;
        }
        if (name == "dtype" && parameter.is_dtype && argument.kwarg_only())
            dtype = index;
        if (name == "training")
            training = index;
        if (name == "size" && argument.type()->kind() == c10::TypeKind::ListType)
            size = index;
    }
};

} // namespace samebits
