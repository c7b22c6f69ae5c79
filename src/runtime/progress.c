#include "runtime/progress.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *sb_progress_socket(void) {
    const char *name = getenv(SB_PROGRESS_VARIABLE);
    return name && strncmp(name, SB_PROGRESS_PREFIX, strlen(SB_PROGRESS_PREFIX)) == 0 ? name : NULL;
}

// A name that begins with a zero byte is no file, so it needs no folder and leaves nothing behind.
socklen_t sb_progress_address(struct sockaddr_un *address, const char *name) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *after_zero = address->sun_path + 1;
    snprintf(after_zero, sizeof address->sun_path - 1, "%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(after_zero));
}

void sb_report_progress(sb_topic topic, const char *text) {
    const char *name = sb_progress_socket();
    if (!name)
        return;
    const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return;
    char report[1 + SB_MAX_PROGRESS_TEXT] = {(char)topic};
    const size_t text_length = strnlen(text, SB_MAX_PROGRESS_TEXT);
    memcpy(report + 1, text, text_length);
    struct sockaddr_un address;
    const socklen_t address_length = sb_progress_address(&address, name);
    sendto(sender, report, 1 + text_length, MSG_DONTWAIT | MSG_NOSIGNAL,
           (const struct sockaddr *)&address, address_length);
    close(sender);
}
