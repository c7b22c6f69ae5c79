// Tests saving and loading parameters. test_safetensors.py covers malformed files.
#include "support.h"

static sb_parameters *all;
static const sb_parameter *a, *b;

static void set_up(void) {
    enter_scratch_folder();
    open_context();
    OK(sb_parameters_create(&all, context));
    OK(sb_parameters_add(all, &a, "a \"quoted\"\n\xc3\xa9\xf0\x9f\x99\x82", SB_SHAPE(16, 16)));
    OK(sb_parameters_add(all, &b, "b", 0, NULL));
    OK(sb_copy(context, a->value, random_floats(SB_SHAPE(16, 16))));
}

static void tear_down(void) {
    sb_parameters_destroy(all);
    close_context();
    leave_scratch_folder();
}

TestSuite(saving, .init = set_up, .fini = tear_down);

Test(saving, values_moments_and_the_step_come_back) {
    const sb_tensor value = empty_floats(SB_SHAPE(16, 16));
    int64_t step = 7;
    OK(sb_copy(context, value, a->value));
    OK(sb_fill(context, b->moments[1], 3));
    OK(sb_parameters_save(all, "whole", &step));
    OK(sb_parameters_save(all, "weights", NULL));
    expect_command("samebits diff whole weights", 1, "different: 4 of 6 tensors");
    OK(sb_fill(context, a->value, 0));
    OK(sb_fill(context, b->moments[1], 0));
    OK(sb_parameters_load(all, "whole", NULL));
    cr_expect(same_bits(a->value, value) && value_of(b->moments[1]) == 0);
    step = 0;
    OK(sb_parameters_load(all, "whole", &step));
    cr_expect(step == 7 && value_of(b->moments[1]) == 3);
    REFUSED(sb_parameters_load(all, "weights", &step), SB_ERROR_FILE, "weights has no step");
}

Test(saving, the_header_is_spelled_as_released) {
    OK(sb_parameters_save(all, "weights", NULL));
    expect_command("tail -c +9 weights | head -c 192 | tr '\\\\\"' '/_'", 0,
                   "{___metadata___:{_format_:_pt_},_a "
                   "/u0022quoted/u0022/"
                   "u000aé🙂_:{_dtype_:_F32_,_shape_:[16,16],_data_offsets_:[0,1024]},_b_:{_"
                   "dtype_:_F32_,_shape_:[],_data_offsets_:[1024,1028]}} ");
}

static void write_with_header(const char *header) {
    const uint64_t length = strlen(header);
    const float data[257] = {[256] = 5};
    FILE *file = fopen("other", "wb");
    cr_assert(file && fwrite(&length, 8, 1, file) && fputs(header, file) >= 0 &&
              fwrite(data, sizeof data, 1, file) && fclose(file) == 0);
}

#define A_AS_PYTHON_WRITES_IT                                                                      \
    "\"a \\\"quoted\\\"\\n\\u00e9\\ud83d\\ude42\": {\"shape\": [16, 16], \"dtype\": \"F32\", "     \
    "\"data_offsets\": [0, 1024]}"
#define WITH_B(entry) " {\"__metadata__\": null, " A_AS_PYTHON_WRITES_IT ", \"b\": {" entry "}} "

Test(saving, another_writers_file_loads_and_a_wrong_one_changes_nothing) {
    static const char *const wrong[][2] = {
        {WITH_B("\"dtype\":\"I32\",\"shape\":[],\"data_offsets\":[1024,1028]"),
         "\"b\" is not float32, but I32"},
        {WITH_B("\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[1024,1028]"), "another shape"},
        {WITH_B("\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[1028,1032]"), "truncated"},
        {WITH_B("\"dtype\":\"F32\",\"shape\":[-1]"), "damaged header"},
        {WITH_B("\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]"), "overlaps"},
        {"{" A_AS_PYTHON_WRITES_IT "," A_AS_PYTHON_WRITES_IT "}", "4 bytes after its last"},
        {"{" A_AS_PYTHON_WRITES_IT ",\"c\":[\"F32\",[],[1024,1028]]}", "\"b\" is missing"},
        {"{\"\\ud83d\\u12", "damaged header"}};
    const sb_tensor value = empty_floats(SB_SHAPE(16, 16));
    OK(sb_copy(context, value, a->value));
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        write_with_header(wrong[i][0]);
        REFUSED(sb_parameters_load(all, "other", NULL), SB_ERROR_FILE, wrong[i][1]);
        cr_expect(same_bits(a->value, value));
    }
    write_with_header(WITH_B("\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[1024,1028]"));
    OK(sb_parameters_load(all, "other", NULL));
    cr_expect_eq(value_of(b->value), 5);
}

Test(saving, what_cannot_be_written_is_refused) {
    const sb_parameter *clash = NULL;
    REFUSED(sb_parameters_save(all, "no/folder", NULL), SB_ERROR_FILE, "cannot write no/folder");
    OK(sb_parameters_add(all, &clash, "b.first_moment", 0, NULL));
    REFUSED(sb_parameters_save(all, "file", &(int64_t){1}), SB_ERROR_ARGUMENT, "needs the name");
}

Test(saving, a_name_that_is_not_utf8_comes_back_to_its_own_program) {
    const sb_parameter *latin1 = NULL;
    OK(sb_parameters_add(all, &latin1, "caf\xe9", 0, NULL));
    OK(sb_fill(context, latin1->value, 3));
    OK(sb_parameters_save(all, "file", NULL));
    OK(sb_fill(context, latin1->value, 0));
    OK(sb_parameters_load(all, "file", NULL));
    cr_expect_eq(value_of(latin1->value), 3);
}
