// Checks the small cases in several threads at once, each with a context of its own.
#include "conformance/harness.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 3 };

static void *check_cases(void *failures) {
    sb_context *context = NULL;
    *(int *)failures = sb_context_open(&context, NULL, NULL) != SB_OK;
    for (const sb_family *const *family = sb_families; context && *family; family++)
        for (const sb_case *spec = (*family)->cases; spec < (*family)->cases + (*family)->count;
             spec++)
            *(int *)failures += !(spec->flags & SB_LARGE) &&
                                sb_verify_case(context, spec, SB_LAYOUT_MIXED).verdict != SB_EQUAL;
    sb_context_close(context);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    int failures[THREADS], total = 0;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, check_cases, &failures[i]) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        total += pthread_join(threads[i], NULL) != 0 || failures[i];
    printf("%d of %d threads failed\n", total, THREADS);
    return total != 0;
}
