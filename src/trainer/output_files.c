#include "trainer/output_files.h"

#include "common/files.h"
#include "io/files.h"
#include "trainer/model_file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool out_folder_has(const train_settings *settings, const char *name) {
    char *path = path_in(settings->out, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

// Only an earlier trace, or an empty file, may be replaced by a trace.
static bool may_write_trace(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return true;
    char start[16] = "";
    FILE *file = fopen(path, "rb");
    bool is_trace =
        file && fgets(start, sizeof start, file) && strcmp(start, "samebits-trace\t") == 0;
    if (file)
        fclose(file);
    return is_trace || fail("%s exists and is not a trace; give --trace another file", path);
}

bool may_write_outputs(const train_settings *settings) {
    if (settings->trace_path && !may_write_trace(settings->trace_path))
        return false;
    if (!settings->out || settings->overwrite)
        return true;
    bool has_model = out_folder_has(settings, MODEL_FILE),
         has_checkpoint = out_folder_has(settings, CHECKPOINT_FILE);
    if (has_checkpoint && !settings->resume)
        return fail("%s holds %s run; give --resume to go on with it, --overwrite to replace it, "
                    "or another --out",
                    settings->out, has_model ? "a finished" : "an unfinished");
    return has_checkpoint || !has_model ||
           fail("%s holds a finished run, and no checkpoint to resume; give --overwrite to replace "
                "it, or another --out",
                settings->out);
}

// A run that was killed while it wrote has left a temporary file.
static void remove_temporary_files(DIR *folder) {
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        if (fnmatch(MODEL_FILE "*.part", entry->d_name, 0) == 0 ||
            fnmatch(CHECKPOINT_FILE "*.part", entry->d_name, 0) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
}

bool claim_out_folder(const train_settings *settings) {
    // The folder stays open, as closing it would release the lock.
    static DIR *folder;
    // With its last slash, the path fails the check of access if it names a file.
    char *path = format_text("%s/", settings->out);
    const int cause = sb_make_folders(path);
    const bool is_usable =
        access(path, W_OK | X_OK) == 0 ||
        fail("cannot use the folder %s: %s", settings->out, strerror(cause ? cause : errno));
    free(path);
    if (!is_usable)
        return false;
    // Where the file system has no locks, the run goes on without one.
    folder = opendir(settings->out);
    if (folder && flock(dirfd(folder), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail("another run is writing to %s", settings->out);
    if (folder)
        remove_temporary_files(folder);
    // Another run may have ended while this one read its data.
    return may_write_outputs(settings);
}

bool remove_overwritten_model(const train_settings *settings) {
    char *path = path_in(settings->out, MODEL_FILE);
    const bool ok = !settings->overwrite || unlink(path) == 0 || errno == ENOENT ||
                    fail("cannot remove %s: %s", path, strerror(errno));
    free(path);
    return ok;
}

bool has_trace_to_continue(const train_settings *settings) {
    struct stat about;
    return settings->resume && settings->trace_path && stat(settings->trace_path, &about) == 0 &&
           S_ISREG(about.st_mode) && about.st_size > 0 && out_folder_has(settings, CHECKPOINT_FILE);
}
