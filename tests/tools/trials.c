#include "trials.h"

#include <stdio.h>
#include <string.h>

bool fail_each(const trials *t) {
    sb_digest expected, got;
    sb_error error = {""};
    if (t->work(&expected, &error) != SB_OK)
        return printf("%s: %s\n", t->name, error.message), false;
    for (long call = 0, before = held, errors = 0;; call++) {
        error.message[0] = 0;
        calls_left = call;
        const sb_status status = t->work(&got, &error);
        const bool reached = calls_left < 0;
        calls_left = -1;
        errors += status != SB_OK;
        const char *fault = t->recover && !t->recover() ? "no recovery"
                            : held != before            ? "a leak"
                            : status != SB_OK           ? (*error.message ? NULL : "no message")
                            : strcmp(got.hex, expected.hex) != 0 ? "wrong bits"
                                                                 : NULL;
        if (fault)
            return printf("%s, call %ld: %s (%s)\n", t->name, call, fault, error.message), false;
        if (!reached) {
            printf("%s: %ld calls failed in turn, and %ld gave an error\n", t->name, call, errors);
            return errors > 0 && errors >= call - t->most_hints;
        }
    }
}

bool replace_if_lost(sb_context **context, sb_status (*work)(sb_digest *, sb_error *)) {
    sb_digest unused;
    sb_error error;
    if (sb_finish(*context) == SB_OK)
        return true;
    const bool says_so = strstr(sb_context_error(*context), "lost work") != NULL;
    sb_context_close(*context);
    return sb_context_open(context, NULL, NULL) == SB_OK && work(&unused, &error) == SB_OK &&
           says_so;
}
