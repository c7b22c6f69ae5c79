// Tests samebits train through its command line.
#include "support.h"

TestSuite(train, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define TRAIN "samebits train \"$sample\" "

Test(train, gives_the_recorded_digest_with_any_threads_schedule_or_locale) {
    static const char *const environments[] = {"POCL_MAX_PTHREAD_COUNT=1",
                                               "POCL_MAX_PTHREAD_COUNT=5", "SAMEBITS_SCHEDULE=gpu",
                                               "LC_ALL=C.UTF-8"};
    for (size_t i = 0; i < COUNT_OF(environments); i++) {
        char *command = format_text("%s " TRAIN "$demo", environments[i]);
        cr_expect_str_eq(digest_of(command).hex, recorded_digest("demo").hex, "%s", command);
        free(command);
    }
}

Test(train, learns_and_prints_the_digest_of_its_file) {
    sha256_text digest = digest_of(TRAIN "$demo --out a/b/ | tee log");
    expect_command("sha256sum a/b/model.safetensors", 0, digest.hex);
    expect_command("grep '^epoch 8 ' log", 0, "validation accuracy 1.0000");
}

Test(train, a_loaded_device_changes_nothing) {
    sha256_text digest =
        digest_of("\"$samebits\" train \"$sample\" --epochs 100000 >load 2>&1 & "
                  "until grep -q ^epoch load; do sleep 0.1; kill -0 $! || exit; done; "
                  "samebits verify --quick >/dev/null && " TRAIN "$demo; kill $!");
    cr_expect_str_eq(digest.hex, recorded_digest("demo").hex);
}

Test(train, the_cnn_learns) {
    expect_command(TRAIN "--model cnn --embedding 12 --batch 16 --epochs 4 | grep '^epoch 4 '", 0,
                   "validation accuracy 1.0000");
}

Test(train, several_labels_are_a_set_however_they_are_written) {
    write_text(
        "a.jsonl",
        "{\"text\": \"red box\", \"label\": [\"red\", \"box\"]}\n{\"text\": \"red\", \"label\": "
        "\"red\"}\n{\"text\": \"box\", \"label\": [\"box\"]}\n{\"text\": \"plain\"}\n");
    write_text("b.csv", "text,label\nred box,box | red|box\nred,red\nbox,box|\nplain,\n");
#define SEVERAL                                                                                    \
    " --model cnn --multi-label --embedding 4 --buckets 64 --valid-fraction 0 --lr 0.05 --epochs " \
    "40"
    sha256_text from_json = digest_of("samebits train a.jsonl --out run" SEVERAL " 2>log");
    cr_expect_str_eq(digest_of("samebits train b.csv" SEVERAL).hex, from_json.hex);
    expect_command("cat log", 0, "kept, as examples of no class, 1 row without a label");
    expect_command("samebits predict run b.csv", 0, "line,labels\n2,box|red\n3,red\n4,box\n5,\n");
    expect_command("samebits predict run b.csv --format jsonl --all-scores", 0,
                   "{\"line\": 3, \"labels\": [\"red\"], \"scores\": {\"box\": 0.");
    expect_command("samebits train a.jsonl", 1,
                   "line 1: the row has several labels; add --multi-label");
    write_text("c.csv", "text,label\nred box,\"['red', 'box']\"\n");
    expect_command("samebits train c.csv --multi-label", 1, "line 2: the labels look like a list");
}

Test(train, every_setting_of_the_recipe_changes_the_weights) {
    static const char *const changes[] = {"--seed 1",
                                          "--lr 0.02",
                                          "--batch 8",
                                          "--max-steps 1",
                                          "--min-count 9",
                                          "--max-tokens 30",
                                          "--max-tokens 30 --padding back",
                                          "--valid-fraction 0.5",
                                          "--hidden 3",
                                          "--embedding 3",
                                          "--bidirectional",
                                          "--layers 2",
                                          "--dropout 0.5",
                                          "--micro-batch 2",
                                          "--multi-label",
                                          "--model lstm --max-tokens 30 --padding none"};
    digest_of(TRAIN "$tiny --out earlier");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        char *command = format_text(TRAIN "$tiny %s --out later --overwrite && samebits diff "
                                          "earlier/model.safetensors later/model.safetensors",
                                    changes[i]);
        expect_command(command, 1, "cause: settings");
        free(command);
    }
}

Test(train, loses_nothing_that_is_already_there) {
    sha256_text first = digest_of(TRAIN "$tiny --out run");
    expect_command(TRAIN "$tiny --seed 2 --out run", 1, "run holds a finished run");
    expect_command("sha256sum run/model.safetensors", 0, first.hex);
    expect_command("cp \"$sample\" mine.csv; samebits train mine.csv --trace mine.csv", 1,
                   "is not a trace");
    expect_command("cmp \"$sample\" mine.csv && echo whole", 0, "whole");
    expect_command(TRAIN "--out mine.csv", 1, "cannot use the folder mine.csv: Not a directory");
    expect_command(TRAIN "$tiny --trace /dev/full", 1, "No space left");
    expect_command(TRAIN "$tiny >/dev/full", 1, "cannot write to standard output");
    expect_command(TRAIN "$tiny >&-", 1, "cannot write to standard output");
    expect_command(TRAIN "$tiny --trace a 2>&- && " TRAIN "$tiny --trace b && cmp a b && echo same",
                   0, "same");
}

Test(train, stops_when_the_loss_is_not_a_number) {
    expect_command(TRAIN "$demo --lr 3e38 --out run; test ! -e run/model.safetensors", 0,
                   "in step 2; try a lower --lr");
}

Test(train, explains_bad_arguments) {
    expect_command(TRAIN "--epochs ten", 2, "--epochs is \"ten\", and must be a whole number");
    expect_command(TRAIN "--batch 0", 2, "from 1 to");
    expect_command(TRAIN "--lr 0,01", 2, "a number such as 0.01");
    expect_command(TRAIN "--valid-fraction 1", 2, "below 1");
    expect_command(TRAIN "--seed -1", 2, "from 0 to 2^64 - 1");
    expect_command(TRAIN "--model gpt", 2, "must be one of lstm");
    expect_command(TRAIN "--bidirectional --model cnn", 2,
                   "--bidirectional is not an option of --model cnn");
    expect_command(TRAIN "--epoch 3", 2, "no option --epoch");
    expect_command(TRAIN "--out", 2, "needs a value");
    expect_command("samebits train", 2, "takes 1");
    expect_command("samebits train --help", 0, "--max-steps N");
    expect_command("samebits fly", 2, "no command \"fly\"");
}

Test(train, chooses_and_lists_devices) {
    expect_command("samebits devices", 0, "0: ");
    expect_command("samebits devices --json", 0, "\"arithmetic\": \"native\"");
    expect_command("SAMEBITS_DEVICE=nothing " TRAIN "$tiny --device 'portable COMP'", 0, "digest ");
    expect_command(TRAIN "$tiny --device 99", 1,
                   "no OpenCL device matches \"99\". The devices are 0: ");
    expect_command("SAMEBITS_DEVICE=nothing " TRAIN, 1, "matches \"nothing\"");
    expect_command("mkdir none; OCL_ICD_VENDORS=none/ samebits devices", 2,
                   "apt install pocl-opencl-icd");
    expect_command("SAMEBITS_SCHEDULE=fast " TRAIN, 1, "must be one of: cpu, gpu");
    expect_command("SAMEBITS_ARITHMETIC=soft samebits devices", 0, "forced by SAMEBITS_ARITHMETIC");
}

static void need_real_data(void) {
    if (!getenv("SAMEBITS_DATA"))
        cr_skip_test("SAMEBITS_DATA is not set");
}

Test(train, the_real_reviews_give_the_recorded_digest) {
    need_real_data();
    sha256_text digest =
        digest_of("samebits train \"$SAMEBITS_DATA/clothing-reviews/reviews.csv\" --text "
                  "'Title,Review Text' --label Rating --model lstm --seed 60 --max-steps 20 2>log");
    cr_expect_str_eq(digest.hex, recorded_digest("reviews").hex);
    expect_command("cat log", 0, "18789 training and 4697 validation rows, 5 classes");
}

Test(train, learns_banking77) {
    need_real_data();
    const char *log = shell("cd \"$SAMEBITS_DATA/banking77\"; samebits train train.csv --valid "
                            "test.csv --label category --max-tokens 30 | grep '^epoch 10 '")
                          ->out;
    cr_assert(strrchr(log, ' '), "%s", log);
    cr_expect_gt(strtod(strrchr(log, ' '), NULL), 0.7, "%s", log);
}

Test(train, the_cnn_learns_banking77) {
    need_real_data();
    const char *log = shell("cd \"$SAMEBITS_DATA/banking77\"; samebits train train.csv --valid "
                            "test.csv --label category --model cnn --epochs 4 | grep '^epoch 4 '")
                          ->out;
    cr_assert(strrchr(log, ' '), "%s", log);
    cr_expect_gt(strtod(strrchr(log, ' '), NULL), 0.85, "%s", log);
}
