// Files as people save them give the corpus of the clean file, or a message.
#include "support.h"
#include "trainer/corpus.h"
#include "trainer/words.h"

TestSuite(input, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define CLEAN "id,Review Text,label\n1,\"Café, naïve\",1\n2,\"two\nlines\",2\n3,5'8\" tall,1\n"

static sha256_text corpus_of(const char *path) {
    corpus texts;
    cr_assert(read_corpus(&texts, &(train_settings){.path = path,
                                                    .text_columns = "Review Text",
                                                    .label_column = "label"}),
              "%s", shell("cat %s", path)->out);
    sha256_text digest = corpus_digest(&texts, 0, corpus_size(&texts));
    corpus_free(&texts);
    return digest;
}

Test(input, other_forms_give_the_same_corpus) {
    static const char *const forms[] = {
        "\xef\xbb\xbf" CLEAN,
        "Exported reviews\n\n" CLEAN "\n,,\n",
        "sep=;\nid;Review Text;label\n1;Café, naïve;1\n2;two lines;2\n3;\"5'8\"\" tall\";1",
        "id\tREVIEW_TEXT\t Label \n1\t\"Café\", naïve\t1\n2\ttwo lines\t2\n3\t5'8\" tall\t1\n",
        "label,review text,,\n1.0,CAFE\xcc\x81 nai\xcc\x88ve,,\n,no label\nlabel,review text,,\n 2 "
        ",two lines\n1,5’8 tall\n",
        "{\"Review Text\": \"Caf\\u00e9 naïve\", \"label\": 1}\n\n{\"review_text\": \"two lines\", "
        "\"label\": \"2\"}\n{\"Review Text\": \"no label\"}\n{\"Review Text\": \"5'8 tall\", "
        "\"label\": 1.0}",
        "[{\"Review Text\": \"Café naïve\", \"label\": 1},\n {\"Review Text\": \"two lines\", "
        "\"label\": 2}, {\"Review Text\": \"5'8 tall\", \"label\": 1}]",
    };
    static const char *const conversions[] = {
        "sed 's/$/\\r/'", "tr '\\n' '\\r'", "iconv -f UTF-8 -t UTF-16",
        "(printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE)", "iconv -f UTF-8 -t UTF-32"};
    write_text("clean", CLEAN);
    sha256_text clean = corpus_of("clean");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        write_text("other", forms[i]);
        cr_expect_str_eq(corpus_of("other").hex, clean.hex, "%s", forms[i]);
    }
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        cr_assert_eq(shell("%s <clean >other", conversions[i])->status, 0);
        cr_expect_str_eq(corpus_of("other").hex, clean.hex, "%s", conversions[i]);
    }
    cr_assert_eq(shell("sed s/tall/tell/ <clean >other")->status, 0);
    cr_expect_str_neq(corpus_of("other").hex, clean.hex);
}

Test(input, an_encoding_without_a_mark_must_be_named) {
    static const char *const encodings[] = {"MACINTOSH", "WINDOWS-1252", "UTF-16LE", "UTF-16BE"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        setenv("name", encodings[i], 1);
        expect_command("iconv -f UTF-8 -t $name \"$sample\" | tee rows | samebits train -", 1,
                       "with --encoding");
        cr_expect_str_eq(digest_of("samebits train - --encoding $name $tiny <rows").hex,
                         recorded_digest("tiny").hex);
    }
    // A byte-order mark wins over the option.
    expect_command(
        "iconv -f UTF-8 -t UTF-16 \"$sample\" | samebits train - --encoding LATIN1 $tiny", 0,
        recorded_digest("tiny").hex);
    expect_command("samebits train rows --encoding nothing", 1, "cannot read the encoding");
}

Test(input, a_bad_file_gets_a_message_that_names_the_cause) {
    static const char *const files[][2] = {
        {"", "bad is empty"},
        {"Title\nid,words,label\n1,a,b\n",
         "no column \"text\"; its columns are \"id\", \"words\", \"label\""},
        {"Text,TEXT,label\na,b,c\n", "more than one column \"text\""},
        {"text,label\n\"a\nb\",x\nc,d,e\n",
         "line 4: the row has 3 cells, and the header on line 1 has 2"},
        {"text,label\na,x\nb\n", "line 3: the row has 1 cells"},
        {"text,label\na,x\n\"open,y\nb,x\n", "line 3: a quoted cell does not end properly"},
        {"text,label\na,x\n\"open,y\n\"b\",x\n", "line 3: a quoted cell does not end properly"},
        {"text,label\n", "no row with a label"},
        {"text,label\na,x\nb,\nc,\n", "left out 2 rows without a label, the first on line 3"},
        {"text,label\na,x\nb,x\n", "only the label \"x\""},
        {"text,label\n?,Yes\n!,yes.\n", "the labels \"Yes\" and \"yes.\" look alike"},
        {"text,label\n?,x\n!,y\n", "no words"},
        {"text,label\ncafé,x\ncaf\xe9,y\n",
         "line 3: this is not UTF-8 text; name the file's encoding with --encoding"},
        {"text,label\r\xf4\x90\x80\x80,x\r", "line 2: this is not UTF-8 text"},
        {"\xef\xbb\xbftext,label\ncaf\xe9,y\n", "although its byte-order mark says so"},
        {"PK\3\4", "spreadsheet"},
        {"{\"text\": \"a\", \"label\": 1}\n{\"text\": \"b\"\n", "line 2: this is not valid JSON"},
        {"{\"words\": \"a\", \"label\": 1}\n", "its columns are \"words\", \"label\""},
        {"{\"text\": \"a\", \"label\": [1, 2]}\n", "several labels"},
        {"{\"text\": \"a\", \"label\": 1, \"l\\u0061bel\": 2}\n", "more than one column \"label\""},
        {"[{\"text\": \"a\", \"label\": 1}, {\"n\": 1, \"text\": \"b\", \"text\": \"c\"}]",
         "more than one column \"text\""},
        {"{\"text\": {}, \"label\": 1}\n", "must be text"},
        {"\x1b[2Jwords,label\na,b\n", "\"\\x1b[2Jwords\""},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_text("bad", files[i][0]);
        expect_command("samebits train bad", 1, files[i][1]);
    }
    expect_command("samebits train missing", 1, "cannot open missing: No such file");
    expect_command("samebits train .", 1, "Is a directory");
    expect_command("truncate -s 5G huge; samebits train huge", 1, "limit of 4 GiB");
    expect_command(
        "printf 'text,label\\na,new\\n' >valid; samebits train \"$sample\" --valid valid", 1,
        "line 2: the label \"new\" is not in the training file");
}

Test(input, words_of_any_script_are_tokens) {
    static const char *const texts[][2] = {
        {"It's GREAT--'really', 10/10!", "it's great really 10 10 "},
        {"Straße ΟΔΌΣ Привет", "strasse οδόσ привет "},
        {"नमस्ते مرحبا 한국어", "नमस्ते مرحبا 한국어 "},
        {"日本語ok ｆｕｌｌ", "日 本 語 ok full "},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer numbers = {0}, joined = {0};
        string_set words = {0};
        split_words(&numbers, &words, texts[i][0]);
        for (size_t w = 0; w < numbers.size / sizeof(int32_t); w++) {
            const char *word = string_set_at(&words, ITEMS(numbers, int32_t)[w]);
            buffer_printf(&joined, "%s ", word);
        }
        cr_expect_str_eq(joined.bytes, texts[i][1]);
        buffer_free(&numbers);
        buffer_free(&joined);
        string_set_free(&words);
    }
}

#define SMALL " --min-count 1 --valid-fraction 0 --embedding 2 --hidden 2 --max-steps 1"

static void expect_same_rows(const char *clean, const char *other, const char *shared_options,
                             const char *options) {
    write_text("clean", clean);
    write_text("other", other);
    char *first = format_text("samebits train clean %s" SMALL, shared_options),
         *second = format_text("samebits train other %s %s" SMALL, shared_options, options);
    cr_expect_str_eq(digest_of(first).hex, digest_of(second).hex, "%s", other);
    free(first);
    free(second);
}

Test(input, a_file_without_a_header_goes_by_numbers) {
    const char *clean = "text,label\n\"a, b\",x\nc d,y\n";
    expect_same_rows(clean, "\"a; b\";x\nc d;y\n", "",
                     "--no-header --text 1 --label 2 --delimiter ';'");
    expect_same_rows(clean, "\nx\t\"a\", b\ny\tc d\n", "", "--no-header --text 2 --label 1");
    expect_command("samebits train other", 1, "add --no-header");
    expect_command("samebits train other --no-header", 1, "columns go by number");
    expect_command("printf 'x,a\\ny,b,c\\n' | samebits train - --no-header --text 2 --label 1", 1,
                   "line 2: the row has 3 cells, and the row on line 1 has 2");
}

Test(input, several_labels_by_a_separator_or_as_in_fasttext) {
    const char *clean = "text,label\na b,3|7\nc,2\n";
    expect_same_rows(clean, "__label__3 a __label__7\tb\r\n\r\n__label__2 c", "--multi-label", "");
    expect_command("samebits train other", 1,
                   "line 1: the row has several labels; add --multi-label");
    expect_same_rows(clean, "text\tlabel\na b\t3, 7\nc\t2\n", "--multi-label",
                     "--label-separator ,");
    expect_command("samebits train other --label-separator ,", 2, "needs --multi-label");
}

// `expected` has the labels of the file "rows", with a space after each.
static void expect_labels(train_settings settings, const char *expected) {
    corpus texts;
    buffer found = {0};
    settings.path = "rows";
    settings.text_columns = "text";
    settings.label_column = "label";
    cr_assert(read_corpus(&texts, &settings), "%s", expected);
    for (int32_t i = 0; i < string_set_size(&texts.labels); i++)
        buffer_printf(&found, "%s ", string_set_at(&texts.labels, i));
    cr_expect_str_eq(found.bytes, expected);
    buffer_free(&found);
    corpus_free(&texts);
}

static void write_labels(const char *last) {
    char *rows = format_text("text\tlabel\na\t3\nb\t7\nc\t%s\n", last);
    write_text("rows", rows);
    free(rows);
}

Test(input, a_label_that_may_be_a_list_stops_the_run) {
    static const char *const cases[][3] = {
        {"2,5", "--multi-label",
         "line 4: the label \"2,5\" may be a list. If so, add --label-separator ','"},
        {"2; 5", "--multi-label", "add --label-separator ';'"},
        {"3 7", "--multi-label", "add --label-separator ' '"},
        {"3/7", "--multi-label", "add --label-separator '/'"},
        {"3,5", "", "add --multi-label --label-separator ','"},
        {"3|7", "", "if it is one class, add --literal-labels"},
        {"[3, 7]", "", "line 4: the labels look like a list in brackets"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_labels(cases[i][0]);
        char *command = format_text("samebits train rows %s", cases[i][1]);
        expect_command(command, 1, cases[i][2]);
        free(command);
    }
    expect_labels((train_settings){.literal_labels = true}, "3 7 [3, 7] ");
    write_labels("3,7");
    expect_labels((train_settings){.multi_label = true, .literal_labels = true}, "3 3,7 7 ");
    expect_labels((train_settings){.multi_label = true, .label_separator = "|"}, "3 3,7 7 ");
    expect_labels((train_settings){.multi_label = true, .label_separator = ","}, "3 7 ");
}

Test(input, ordinary_names_of_classes_are_no_lists) {
    write_labels("Food, drink");
    expect_labels((train_settings){0}, "3 7 Food, drink ");
    write_labels("Sci/Tech|3 stars");
    expect_labels((train_settings){.multi_label = true}, "3 3 stars 7 Sci/Tech ");
    write_text("rows", "{\"text\": \"a\", \"label\": [\"Food, drink\", \"Food\"]}");
    expect_labels((train_settings){.multi_label = true}, "Food Food, drink ");
}

Test(input, a_label_that_may_mean_missing_stops_the_run) {
    static const char *const spellings[] = {"NA",   "NaN", "None", "NULL",
                                            "#N/A", "\\N", "?",    " n/a "};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        write_labels(spellings[i]);
        expect_command("samebits train rows", 1, "may mean that there is none");
    }
    expect_command("samebits train rows --multi-label --label-separator /", 1,
                   "line 4: the label \"n/a\" may mean that there is none. If so, give "
                   "--missing-labels 'n/a'");
    expect_command("samebits train rows --missing-labels x", 1, "--missing-labels 'x,n/a'");
    expect_labels((train_settings){.missing_labels = "x, n/a"}, "3 7 ");
    expect_labels(
        (train_settings){.multi_label = true, .label_separator = "/", .missing_labels = "n/a"},
        "3 7 ");
    expect_same_rows("text,label\na,none\nb,y\n", "text,label\na,none\nc,n/a\nb,y\n",
                     "--literal-labels", "--missing-labels n/a");
    expect_command("samebits train clean --literal-labels --valid other", 1,
                   "name it in --missing-labels");
}

Test(input, json_is_read_as_python_writes_it) {
    expect_same_rows(
        "text,label\na NaN,18446744073709551615\nb \xf0\x90\x90\xa8,y\n",
        "{\"n\": [NaN, -Infinity, 1e999], \"text\": \"a NaN\", \"label\": 18446744073709551615}\n"
        "{\"\\u0000\": \"\\ud83d\\\\\", \"text\": \"b\\u0000\\ud801\\udc28\\udc28\", \"label\": "
        "\"y\"}\n"
        "{\"text\": \"without a label\", \"label\": NaN}\n",
        "", "");
}

Test(input, unused_keys_may_repeat) {
    expect_same_rows(
        "text,label\na,x\nb,y\n",
        "{\"n\": 1, \"n\": [2], \"text\": \"a\", \"label\": \"x\"}\n"
        "[{\"text\": \"b\", \"more\": {\"text\": 1, \"text\": 2}, \"label\": \"y\"}]\n",
        "", "");
}
