#include "trainer/string_set.h"

int32_t string_set_size(const string_set *set) {
    return (int32_t)(set->texts.size / sizeof(char *));
}

const char *string_set_at(const string_set *set, int32_t number) {
    return ITEMS(set->texts, const char *)[number];
}

int32_t string_set_find(const string_set *set, const char *text) {
    const json_t *number = json_object_get(set->numbers, text);
    return number ? (int32_t)json_integer_value(number) : -1;
}

int32_t string_set_add(string_set *set, const char *text) {
    int32_t number = string_set_find(set, text);
    if (number >= 0)
        return number;
    number = string_set_size(set);
    set->numbers = set->numbers ? set->numbers : checked(json_object());
    json_object_set_new_nocheck(set->numbers, text, json_integer(number));
    const char *key = json_object_iter_key(checked(json_object_iter_at(set->numbers, text)));
    buffer_append(&set->texts, (const void *)&key, sizeof key);
    return number;
}

void string_set_free(string_set *set) {
    json_decref(set->numbers);
    buffer_free(&set->texts);
    set->numbers = NULL;
}

json_t *string_set_to_metadata(const string_set *set) {
    json_t *array = checked(json_array());
    for (int32_t i = 0; i < string_set_size(set); i++)
        json_array_append_new(array, checked(json_string(string_set_at(set, i))));
    char *text = checked(json_dumps(array, JSON_COMPACT));
    json_t *string = checked(json_string(text));
    free(text);
    json_decref(array);
    return string;
}

bool string_set_from_metadata(string_set *set, const char *text) {
    json_t *array = text ? json_loads(text, 0, NULL) : NULL;
    bool ok = json_array_size(array) > 0;
    for (size_t i = 0; ok && i < json_array_size(array); i++) {
        const char *item = json_string_value(json_array_get(array, i));
        ok = item && (size_t)string_set_add(set, item) == i;
    }
    json_decref(array);
    return ok;
}
