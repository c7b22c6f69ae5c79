// Compares two folders, file by file. The shards of a model count as one file.
#include "cli/diff/diff.h"

#include <errno.h>
#include <ftw.h>

enum { MAX_FILES = 100000, OPEN_FOLDERS = 16 };
#define SHARD_MARK "-00000-of-00000"

static const char *const tensor_suffixes[] = {".safetensors", ".npy", ".npz", ".pt",
                                              ".pth",         ".bin", ".ckpt"};
// Files with these suffixes hold paths, times and settings, so a difference gets only a note.
static const char *const note_suffixes[] = {
    ".json", ".jsonl", ".txt", ".md", ".log", ".cfg", ".yaml", ".yml", "training_args.bin"};

static bool ends_with_any(const char *name, const char *const *ends, size_t count) {
    while (count > 0 && !ends_with(name, ends[count - 1]))
        count--;
    return count > 0;
}

// Returns the name without its SHARD_MARK, for the caller to free, and the `total` of shards.
static char *unsharded_name(const char *name, size_t *total) {
    const char *dot = strrchr(name, '.');
    const size_t length = strlen(SHARD_MARK);
    *total = 1;
    if (!dot || (size_t)(dot - name) < length)
        return format_text("%s", name);
    const char *mark = dot - length;
    for (size_t i = 0; i < length; i++)
        if (SHARD_MARK[i] == '0' ? mark[i] < '0' || mark[i] > '9' : mark[i] != SHARD_MARK[i])
            return format_text("%s", name);
    *total = strtoul(strrchr(mark, '-') + 1, NULL, 10);
    return format_text("%.*s%s", (int)(mark - name), name, dot);
}

// This is a global variable because nftw passes no pointer to its callback.
static struct {
    json_t *files; // for each unsharded name, the paths of its shards within the folder
    size_t prefix; // the length of the folder's own path
} listing;

static int list_entry(const char *path, const struct stat *about, int type, struct FTW *position) {
    if (type == FTW_D || position->level == 0)
        return 0;
    const char *name = path + listing.prefix + strspn(path + listing.prefix, "/");
    if (name[0] == '.' || strstr(name, "/.") || ends_with(name, ".index.json"))
        return 0;
    if (type != FTW_F || !S_ISREG(about->st_mode))
        return !fail("%s is not a file that can be read", path);
    if (json_object_size(listing.files) == MAX_FILES)
        return !fail("a folder has more than the limit of %d files", MAX_FILES);
    size_t total = 0;
    char *unsharded = unsharded_name(name, &total);
    if (!json_object_get(listing.files, unsharded))
        json_object_set_new_nocheck(listing.files, unsharded, checked(json_array()));
    json_array_append_new(json_object_get(listing.files, unsharded), json_string_nocheck(name));
    free(unsharded);
    return 0;
}

static json_t *list_folder(const char *folder) {
    char *root = path_in(folder, ".");
    listing.files = checked(json_object());
    listing.prefix = strlen(root);
    const int status = nftw(root, list_entry, OPEN_FOLDERS, 0);
    bool ok = status == 0 || (status < 0 && fail("cannot read %s: %s", folder, strerror(errno)));
    const char *name = NULL;
    json_t *shards = NULL;
    json_object_foreach (listing.files, name, shards) {
        size_t total = 0;
        free(unsharded_name(json_string_value(json_array_get(shards, 0)), &total));
        ok = ok && (total == json_array_size(shards) ||
                    fail("%s has %zu files for the %zu shards of %s", folder,
                         json_array_size(shards), total, name));
    }
    free(root);
    if (!ok)
        json_decref(listing.files);
    return ok ? listing.files : NULL;
}

static bool have_equal_bytes(const compared_file folders[2], const char *name) {
    buffer contents[2] = {0};
    bool are_read = true;
    for (int side = 0; side < 2; side++) {
        char *path = path_in(folders[side].name, name);
        are_read &= map_file(&contents[side], path);
        free(path);
    }
    const bool are_equal = are_read && contents[0].size == contents[1].size &&
                           (contents[0].size == 0 ||
                            memcmp(contents[0].bytes, contents[1].bytes, contents[0].size) == 0);
    unmap(&contents[0]);
    unmap(&contents[1]);
    return are_equal;
}

static int compare_tensor_files(const compared_file folders[2], const char *name,
                                json_t *shards[2]) {
    tensor_set sets[2] = {{.name = folders[0].name}, {.name = folders[1].name}};
    bool ok = true;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; ok && i < json_array_size(shards[side]); i++)
            ok = tensor_set_load(&sets[side], folders[side].name,
                                 json_string_value(json_array_get(shards[side], i)));
    const tensor_counts counts = ok ? compare_tensor_sets(sets, name) : (tensor_counts){0};
    if (counts.different)
        verdict_line("%s: those are %zu of its %zu tensors", name, counts.different, counts.total);
    tensor_set_free(&sets[0]);
    tensor_set_free(&sets[1]);
    return !ok ? EXIT_COULD_NOT_RUN : counts.different ? EXIT_DIFFERENT : EXIT_EQUAL;
}

// Takes over the detail. A note is a difference that does not count.
static void report_file(const char *name, bool is_note, json_t *detail) {
    verdict_line("%s%s: %s", is_note ? "note, " : "", name, json_string_value(detail));
    verdict_difference(is_note ? "note" : "file", name, NULL, detail);
}

static bool differs(const compared_file folders[2], const char *name, json_t *shards[2]) {
    const bool is_note = ends_with_any(name, note_suffixes, COUNT_OF(note_suffixes));
    if (!shards[0] || !shards[1]) {
        report_file(name, is_note, shown("only in %s", folders[!shards[0]].name));
        return !is_note;
    }
    if (json_equal(shards[0], shards[1]) && have_equal_bytes(folders, name))
        return false;
    const int status = !is_note && ends_with_any(name, tensor_suffixes, COUNT_OF(tensor_suffixes))
                           ? compare_tensor_files(folders, name, shards)
                           : EXIT_COULD_NOT_RUN;
    if (status == EXIT_COULD_NOT_RUN)
        report_file(name, is_note, shown("its bytes differ"));
    return !is_note && status != EXIT_EQUAL;
}

static int compare(const compared_file folders[2], json_t *lists[2]) {
    const char **names = (const char **)allocate(
        json_object_size(lists[0]) + json_object_size(lists[1]) + 1, sizeof *names);
    size_t count = 0, compared = 0, different = 0;
    const char *name = NULL;
    json_t *shards = NULL;
    for (int side = 0; side < 2; side++)
        json_object_foreach (lists[side], name, shards)
            if (side == 0 || !json_object_get(lists[0], name))
                names[count++] = name;
    qsort((void *)names, count, sizeof *names, compare_texts);
    for (size_t i = 0; i < count; i++) {
        compared += !ends_with_any(names[i], note_suffixes, COUNT_OF(note_suffixes));
        different += differs(
            folders, names[i],
            (json_t *[]){json_object_get(lists[0], names[i]), json_object_get(lists[1], names[i])});
    }
    free((void *)names);
    if (compared == 0) {
        note("neither folder has a file of tensors");
        return EXIT_COULD_NOT_RUN;
    }
    if (different) {
        verdict_line("different: %zu of %zu files", different, compared);
        verdict_set("headline",
                    shown("The folders differ in %zu of %zu files", different, compared));
    } else {
        verdict_line("equal: %zu files", compared);
        verdict_set("headline", shown("The folders are equal"));
    }
    return different ? EXIT_DIFFERENT : EXIT_EQUAL;
}

int diff_folders(compared_file folders[2]) {
    json_t *lists[2] = {list_folder(folders[0].name), list_folder(folders[1].name)};
    const int status = lists[0] && lists[1] ? compare(folders, lists) : EXIT_COULD_NOT_RUN;
    json_decref(lists[0]);
    json_decref(lists[1]);
    return status;
}
