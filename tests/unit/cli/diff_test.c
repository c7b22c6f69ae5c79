// Tests samebits verify, traces and samebits diff. tests/python covers tensor files.
#include "support.h"

TestSuite(diff, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define TRACE "samebits train \"$sample\" $tiny --trace "

Test(diff, verify_reports_and_compares_devices) {
    expect_command("samebits verify --quick --only digest --device 0", 0,
                   "equal: 19 cases, numerics version 1");
    expect_command("samebits verify --only digest --device all --json | tee a", 0, "\"driver\": ");
    expect_command("SAMEBITS_SCHEDULE=gpu samebits verify --quick --only tensor_digest --json >b; "
                   "samebits diff a b",
                   0, "13 are equal, 8 are in one report only");
    expect_command("iconv -t UTF-16 a >c; samebits diff a c", 0, "equal");
    expect_command(
        "sed 's/\"numerics_version\": 1/\"numerics_version\": 2/' a >c; samebits diff a c", 1,
        "cause: settings");
    expect_command("samebits verify --only fill --json >c; samebits diff a c", 2,
                   "no case in common");
    expect_command("head -c 300 a >c; samebits diff a c", 2, "truncated");
    expect_command("echo '{\"a\": 1}' >c; samebits diff a c", 2, "not a report");
    expect_command("samebits verify --quick --only special", 2, "with small cases");
    expect_command("samebits verify --only nothing", 2, "no family or op");
    expect_command("samebits verify --device nothing", 2, "no OpenCL device matches");
}

Test(diff, traces_agree_across_schedules_and_levels_and_change_no_bits) {
    cr_expect_str_eq(digest_of(TRACE "a --trace-level ops").hex, recorded_digest("tiny").hex);
    expect_command("SAMEBITS_SCHEDULE=gpu " TRACE "b --trace-level ops; samebits diff a b", 0,
                   "equal: ");
    expect_command(TRACE "c; samebits diff a c", 0, "equal: 44 tensors");
    expect_command("sed 's/$/\\r/' c >d; samebits diff c d", 0, "equal: 44 tensors");
}

Test(diff, traces_name_the_first_difference_and_its_cause) {
    digest_of(TRACE "a");
    expect_command(TRACE "b --lr 0.02; samebits diff a b", 1,
                   "setting lr: 0.01 against 0.02\nfirst result that differs: step 1, tensor "
                   "embedding.weight\n");
    expect_command("samebits diff a b", 1, "cause: settings\n");
    expect_command(
        "sed '2s/the/that/' \"$sample\" | samebits train - $tiny --trace b; samebits diff a b", 1,
        "cause: data\n");
    expect_command(TRACE "b --max-steps 3; samebits diff a b", 1, "setting max-steps: 2 against 3");
    expect_command(
        "sed '/^step.number.2/,$ s/^\\(tensor.loss.*\\).$/\\1x/' a >b; samebits diff a b", 1,
        "step 2, tensor loss");
    expect_command("samebits diff a b", 1, "to find the op, trace both runs at the level of ops");
}

Test(diff, truncated_and_foreign_files_are_refused) {
    digest_of(TRACE "a --out run");
    expect_command("head -n 40 a >b; samebits diff a b", 2, "b is truncated: it stops in step 1");
    expect_command("head -c -2 a >b; samebits diff a b", 2, "b is truncated");
    expect_command("sed 30d a >b; samebits diff a b", 2, "truncated or edited");
    expect_command("sed '9s/.*/nonsense/' a >b; samebits diff a b", 2, "line 9");
    expect_command("sed '1s/1$/2/' a >b; samebits diff a b", 2, "format 2");
    expect_command("samebits diff a \"$sample\"", 2, "is not a trace, a verify report");
    expect_command("samebits diff a run/model.safetensors", 2, "cannot be compared");
    expect_command(": >b; samebits diff a b", 2, "b is empty");
    expect_command("head -c -4 run/model.safetensors >b; samebits diff run/model.safetensors b", 2,
                   "truncated");
    expect_command("head -c 100 run/model.safetensors >b; samebits diff run/model.safetensors b", 2,
                   "truncated");
}

static void write_own_trace(const char *path, float input) {
    sb_trace *trace = NULL;
    sb_tensor x = floats_of(&input, 0, NULL);
    OK(sb_trace_open(&trace, context, path, SB_TRACE_STEPS));
    OK(sb_trace_setting(trace, "odd\tname", "two\nlines\\"));
    OK(sb_trace_step(trace, 7));
    OK(sb_trace_input(trace, "x", x));
    OK(sb_exp(context, x, x));
    OK(sb_trace_tensor(trace, "y\x1b", x));
    OK(sb_trace_close(trace));
}

Test(diff, a_program_can_write_its_own_trace) {
    open_context();
    write_own_trace("a", 1);
    write_own_trace("b", 2);
    sb_trace *trace = NULL;
    REFUSED(sb_trace_open(&trace, context, "no/such/folder", SB_TRACE_STEPS), SB_ERROR_FILE,
            "no/such/folder");
    OK(sb_trace_step(trace, 1));
    close_context();
    expect_command("samebits diff a a", 0, "equal: 2 tensors");
    expect_command("samebits diff a b", 1, "first input that differs: step 7, input x");
    expect_command("samebits diff a b", 1, "first result that differs: step 7, tensor y\\x1b");
}
