#include "io/safetensors.h"

// Each function moves the cursor past what it reads. After a flaw, the cursor is NULL.
static bool fail(char **at) {
    *at = NULL;
    return false;
}

static bool takes(char **at, char mark) {
    if (!*at)
        return false;
    *at += strspn(*at, " \t\r\n");
    const bool is_there = **at == mark;
    *at += is_there;
    return is_there;
}

static bool needs(char **at, char mark) {
    return takes(at, mark) || fail(at);
}

// The four digits after \u, or -1.
static long code_unit(const char *digits) {
    char copy[5] = "";
    if (strspn(strncat(copy, digits, 4), "0123456789abcdefABCDEF") < 4)
        return -1;
    return strtol(copy, NULL, 16);
}

// As UTF-8, which is shorter than its escape. A zero takes two bytes, so that it ends no string.
static bool unescape_character(char **at, char **to) {
    long code = code_unit(*at);
    if (code < 0)
        return fail(at);
    *at += 4;
    if (code >> 10 == 0xd800 >> 10 && strncmp(*at, "\\u", 2) == 0 &&
        code_unit(*at + 2) >> 10 == 0xdc00 >> 10) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (code_unit(*at + 2) & 0x3ff));
        *at += 6;
    }
    static const long leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = code > 0xffff ? 3 : code > 0x7ff ? 2 : code > 0x7f || code == 0;
    *(*to)++ = (char)(leads[more] | code >> (6 * more));
    while (more-- > 0)
        *(*to)++ = (char)(0x80 | (code >> (6 * more) & 0x3f));
    return true;
}

static const char *read_string(char **at) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!needs(at, '"'))
        return "";
    char *const start = *at, *to = start;
    while (*at && **at != '"') {
        const char c = *(*at)++;
        const char *escape = c == '\\' && **at ? strchr(escapes, **at) : NULL;
        if (escape) {
            *to++ = meanings[escape - escapes];
            ++*at;
        } else if (c == '\\' && **at == 'u') {
            ++*at;
            unescape_character(at, &to);
        } else if (c == '\\' || c == 0) {
            fail(at);
        } else {
            *to++ = c;
        }
    }
    if (!needs(at, '"'))
        return "";
    *to = 0;
    return start;
}

// Whether an array or object has another item. `count` is that of those before.
static bool has_item(char **at, size_t count, char end) {
    return !takes(at, end) && *at && (count == 0 || needs(at, ','));
}

// Returns their number, which may be more than were kept.
static int read_sizes(char **at, int64_t *sizes, int room) {
    enum { MOST_SIZES = 64, MOST_DIGITS = 18 };
    int count = 0;
    needs(at, '[');
    for (; has_item(at, (size_t)count, ']'); count++) {
        *at += strspn(*at, " \t\r\n");
        const size_t digits = strspn(*at, "0123456789");
        if (digits == 0 || digits > MOST_DIGITS || count == MOST_SIZES)
            return fail(at);
        const int64_t size = strtoll(*at, at, 10);
        if (count < room)
            sizes[count] = size;
    }
    return count;
}

static void read_tensor(char **at, sb_saved_tensor *tensor) {
    needs(at, '{');
    for (size_t count = 0; has_item(at, count, '}'); count++) {
        const char *key = read_string(at);
        needs(at, ':');
        if (strcmp(key, "dtype") == 0)
            tensor->dtype = read_string(at);
        else if (strcmp(key, "shape") == 0)
            tensor->rank = read_sizes(at, tensor->shape, SB_MAX_RANK);
        else if (strcmp(key, "data_offsets") != 0 || read_sizes(at, tensor->offsets, 2) != 2)
            fail(at);
    }
}

static void read_metadata(char **at, sb_saved_header *header) {
    if (takes(at, 'n')) {
        *at = strncmp(*at, "ull", 3) == 0 ? *at + 3 : NULL;
        return;
    }
    needs(at, '{');
    for (size_t count = 0; has_item(at, count, '}'); count++) {
        const char *key = read_string(at);
        needs(at, ':');
        const char *value = read_string(at);
        if (strcmp(key, "step") == 0)
            header->step = value;
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const sb_saved_tensor *)a)->name, ((const sb_saved_tensor *)b)->name);
}

sb_status sb_parse_saved_header(sb_saved_header *header, char *text) {
    *header = (sb_saved_header){0};
    needs(&text, '{');
    for (size_t count = 0; has_item(&text, count, '}'); count++) {
        const char *name = read_string(&text);
        needs(&text, ':');
        if (strcmp(name, "__metadata__") == 0) {
            read_metadata(&text, header);
            continue;
        }
        sb_saved_tensor *tensor = sb_list_append(&header->tensors, sizeof *tensor);
        if (!tensor)
            return SB_ERROR_MEMORY;
        *tensor = (sb_saved_tensor){name, "", .rank = -1};
        read_tensor(&text, tensor);
    }
    if (!takes(&text, 0))
        return SB_ERROR_FILE;
    sb_saved_tensor *tensors = header->tensors.items;
    if (tensors)
        qsort(tensors, header->tensors.count, sizeof *tensors, by_name);
    for (size_t i = 1; tensors && i < header->tensors.count; i++)
        if (by_name(&tensors[i - 1], &tensors[i]) == 0)
            return SB_ERROR_FILE;
    return SB_OK;
}

typedef struct joined_name {
    const char *name, *suffix;
} joined_name;

static int against_joined_name(const void *key, const void *entry) {
    const joined_name *wanted = key;
    const sb_saved_tensor *tensor = entry;
    const size_t length = strlen(wanted->name);
    const int order = strncmp(wanted->name, tensor->name, length);
    return order ? order : strcmp(wanted->suffix, tensor->name + length);
}

const sb_saved_tensor *sb_find_saved(const sb_saved_header *header, const char *name,
                                     const char *suffix) {
    const joined_name key = {name, suffix};
    return header->tensors.count ? bsearch(&key, header->tensors.items, header->tensors.count,
                                           sizeof(sb_saved_tensor), against_joined_name)
                                 : NULL;
}
