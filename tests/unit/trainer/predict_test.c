// Tests samebits predict through its command line.
#include "support.h"

TestSuite(predict, .init = enter_scratch_folder, .fini = leave_scratch_folder);

Test(predict, labels_new_texts) {
    digest_of("samebits train \"$sample\" $demo --out run");
    write_text(
        "new.csv",
        "id,Text\n1,\"I was charged twice\nfor the sofa\"\n\n2,Can I return the lamp?\n3,\n");
    expect_command("samebits predict run new.csv | cut -d, -f1,2 | head -n 3", 0,
                   "line,label\n2,billing\n5,return\n");
    expect_command("samebits predict run new.csv | wc -l", 0, "4");
    expect_command("samebits predict run/ - --format jsonl --all-scores <new.csv", 0,
                   "{\"line\": 2, \"label\": \"billing\", \"score\": 0.9");
    expect_command("samebits predict run new.csv --text words", 1,
                   "its columns are \"id\", \"Text\"");
}

static void expect_steady_scores(const char *training) {
    digest_of(training);
#define SCORES " --all-scores | tail -n +2 | cut -d, -f2- "
    cr_assert_eq(
        shell("samebits predict run \"$sample\"" SCORES ">all; test $(sort -u all | wc -l) -gt 200")
            ->status,
        0);
    expect_command("samebits predict run \"$sample\" --batch 1" SCORES "| cmp - all && echo same",
                   0, "same");
    expect_command("(head -n 1 \"$sample\"; tail -n +2 \"$sample\" | tac) | SAMEBITS_SCHEDULE=gpu "
                   "samebits predict run - --batch 33" SCORES "| tac | cmp - all && echo same",
                   0, "same");
}

Test(predict, scores_do_not_depend_on_the_batch_the_position_or_the_schedule) {
    expect_steady_scores("samebits train \"$sample\" $demo --out run");
    expect_steady_scores(
        "samebits train \"$sample\" $demo --bidirectional --dropout 0.1 --out run --overwrite");
    expect_steady_scores(
        "samebits train \"$sample\" --model cnn --embedding 9 --epochs 1 --out run --overwrite");
}

Test(predict, labels_stay_text) {
    write_text("odd.csv", "text,label\na,=1+1\nb,\"say \"\"b\"\", twice\"\nc,-1\n");
    digest_of("samebits train odd.csv --min-count 1 --max-tokens 1 --valid-fraction 0 --epochs 30 "
              "--out run");
    expect_command("samebits predict run odd.csv | sed 's/,[^,]*$//'", 0,
                   "2,'=1+1\n3,\"say \"\"b\"\", twice\"\n4,-1\n");
    expect_command("samebits predict run odd.csv --format jsonl", 0,
                   "\"label\": \"say \\\"b\\\", twice\"");
}

Test(predict, refuses_a_missing_or_damaged_model) {
    expect_command("samebits predict nowhere \"$sample\"", 1,
                   "cannot open nowhere/model.safetensors");
    digest_of("samebits train \"$sample\" $tiny --out run");
#define EDITED(from, to)                                                                           \
    "mkdir -p bad; LC_ALL=C sed 's/" from "/" to                                                   \
    "/' run/model.safetensors >bad/model.safetensors; samebits predict bad \"$sample\""
    expect_command(EDITED("hidden\":\"9", "hidden\":\"8"), 1, "does not fit the model's settings");
    expect_command(EDITED("format\":\"1", "format\":\"2"), 1, "has format 2");
    expect_command(EDITED("model\":\"lstm", "model\":\"next"), 1, "from a later samebits");
    expect_command(EDITED("defect", "return"), 1, "distinct strings");
}
