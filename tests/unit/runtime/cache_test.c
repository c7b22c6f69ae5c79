// Kernels' binaries on disk, and the driver's own cache.
#include "shim/shim.h"
#include "support.h"

#include <unistd.h>

static void set_up(void) {
    enter_scratch_folder();
    setenv("SAMEBITS_CACHE", "kernels", 1);
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);
}

TestSuite(cache, .init = set_up, .fini = leave_scratch_folder);

// In a new context, with two kernels beside the probe. The sum is subnormal, so flushing shows.
static void expect_builds(long from_source, long from_binary) {
    open_context();
    shim = (shim_tally){0};
    sb_tensor x = floats_of((float[]){0x1p-140F}, SB_SHAPE(1));
    OK(sb_add(context, x, x, x));
    OK(sb_abs(context, x, x));
    cr_expect(value_of(x) == 0x1p-139F);
    cr_expect(shim.source_builds == from_source && shim.binary_builds == from_binary,
              "%ld builds from source and %ld from a binary", shim.source_builds,
              shim.binary_builds);
    close_context();
}

Test(cache, a_second_start_compiles_only_the_probe) {
    expect_builds(2, 0);
    expect_builds(0, 2);
    expect_command("ls kernels | wc -l; grep -l BUILD_probe kernels/*", 1, "2\n");
    setenv("SAMEBITS_CACHE", "off", 1);
    expect_builds(2, 0);
    cr_expect_neq(access("off", F_OK), 0);
}

Test(cache, a_damaged_file_is_replaced) {
    static const char *const damages[] = {
        ": >$f",
        "truncate -s -1 $f",
        "truncate -s 300 $f",
        "echo >>$f",
        "truncate -s 1G $f",
        "printf XXXXXXXX | dd of=$f bs=1 seek=5000 conv=notrunc",
        "sed -i '1,4s/^driver .*/driver 0.1/' $f",
        "cp $(grep -l BUILD_map_abs kernels/*) $f",
        "rm $f; mkfifo $f",
    };
    expect_builds(2, 0);
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        cr_assert_eq(shell("f=$(grep -l BUILD_map_add kernels/*) && { %s; }", damages[i])->status,
                     0);
        expect_builds(1, 1);
    }
    expect_builds(0, 2);
    setenv("SHIM_REFUSE_BINARIES", "1", 1);
    expect_builds(2, 0);
}

Test(cache, a_folder_that_cannot_be_written_is_no_obstacle) {
    write_text("kernels", "not a folder");
    expect_builds(2, 0);
    expect_builds(2, 0);
}

Test(cache, concurrent_starts_share_one_folder) {
    const command_result *result =
        shell("for round in cold warm; do export POCL_CACHE_DIR=$PWD/$round; for i in 1 2 3 4; do "
              "samebits verify --quick --only tanh >$round$i & done; wait; done; "
              "cat cold? warm? | grep -c ^equal; ls kernels | grep -vc '[.]kernel$'");
    cr_expect_str_eq(result->out, "8\n0\n", "%s%s", result->out, result->err);
}

// The shim's options are of a kind that the library has never heard of.
Test(cache, injected_options_neither_spoil_the_cache_nor_hide_behind_it) {
    expect_builds(2, 0);
    setenv("SHIM_OPTIONS", "-cl-denorms-are-zero", 1);
    expect_command("rm $(grep -l BUILD_map_add kernels/*) && echo removed", 0, "removed");
    expect_builds(2, 0);
    unsetenv("SHIM_OPTIONS");
    expect_builds(1, 1);
    setenv("POCL_EXTRA_BUILD_FLAGS", "-DHARMLESS", 1);
    expect_builds(2, 0);
}

Test(cache, options_that_arrive_after_the_probe_are_refused) {
    open_context();
    sb_tensor x = empty_floats(SB_SHAPE(1));
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero", 1);
    REFUSED(sb_add(context, x, x, x), SB_ERROR_UNSUPPORTED, "has changed since");
    close_context();
}

Test(cache, a_driver_without_its_own_cache_is_not_called_missing) {
    write_text("file", "");
    expect_command("POCL_CACHE_DIR=$PWD/file/pocl samebits devices", 2,
                   "PoCL cannot write to its kernel cache /tmp/samebits-test-");
    // The folder exists, and takes no files.
    expect_command("POCL_CACHE_DIR=/proc samebits train \"$sample\"", 1, "Set POCL_CACHE_DIR");
    setenv("SHIM_FULL_DISK", "1", 1);
    expect_command("LD_PRELOAD=$shim samebits train \"$sample\"", 1, "No space left on device");
}

#define WITHOUT_A_HOME "unset POCL_CACHE_DIR XDG_CACHE_HOME SAMEBITS_CACHE; HOME=/proc TMPDIR=$PWD "

Test(cache, an_unwritable_home_ends_no_run) {
    expect_command(WITHOUT_A_HOME "samebits verify --quick --only abs", 0, "equal");
    expect_command("stat -c %a samebits-pocl-*", 0, "700");
    // Others could put code into this folder, so it is not used.
    expect_command("chmod 777 samebits-pocl-*; " WITHOUT_A_HOME
                   "samebits verify --quick --only abs",
                   2, "its kernel cache /proc/.cache/pocl/kcache/");
}
