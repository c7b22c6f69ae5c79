// Runs the small cases of ordinary values on a device, and writes each to FOLDER/NUMBER.safetensors
// for tests/torch: the operands as they were, and the results as "out.NAME".
#include "common/device.h"
#include "common/files.h"
#include "common/tensor_file.h"
#include "conformance/harness.h"

#include <stdlib.h>
#include <string.h>

static void add_operands(tensor_writer *writer, const sb_problem *problem, bool results) {
    for (const sb_array *a = problem->operands; a < problem->operands + problem->operand_count;
         a++) {
        if (!sb_is_present(a->form) || a->role == (results ? SB_INPUT : SB_OUTPUT))
            continue;
        char *name = format_text("%s%s", results ? "out." : "", a->name);
        memcpy(add_tensor(writer, name, a->form), a->data,
               (size_t)sb_element_count(a->form) * sb_element_size(a->form.dtype));
        free(name);
    }
}

static bool export_case(sb_context *context, const sb_case *spec, const char *folder,
                        const char *name) {
    sb_problem problem;
    if (!sb_problem_create(&problem, spec))
        return fail("out of memory");
    tensor_writer writer = {0};
    json_t *metadata = json_pack("{ss ss so so}", "case", problem.name, "op", spec->op->name,
                                 "option", json_sprintf("%d", spec->option), "third_size",
                                 json_sprintf("%lld", (long long)spec->size[2]));
    add_operands(&writer, &problem, false);
    sb_outcome outcome = sb_run_on_device(context, &problem, SB_LAYOUT_DENSE);
    add_operands(&writer, &problem, true);
    buffer contents = finish_safetensors(&writer, metadata);
    bool ok = (outcome.verdict == SB_EQUAL || fail("%s", outcome.detail)) &&
              write_file(folder, name, &contents);
    buffer_free(&contents);
    sb_problem_destroy(&problem);
    return ok;
}

int main(int argc, char **argv) {
    sb_context *context =
        argc == 2 || fail("usage: export_cases FOLDER") ? open_device(NULL) : NULL;
    bool ok = context != NULL;
    int number = 0;
    for (const sb_family *const *family = sb_families; ok && *family; family++) {
        for (size_t i = 0; ok && i < (*family)->count; i++) {
            char *name = format_text("%d.safetensors", number++);
            ok = (*family)->cases[i].flags != 0 || (*family)->cases[i].half_type ||
                 export_case(context, &(*family)->cases[i], argv[1], name);
            free(name);
        }
    }
    sb_context_close(context);
    return ok ? 0 : 1;
}
