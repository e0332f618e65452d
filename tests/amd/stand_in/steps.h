/* While STAND_IN_PHASE is set, each call is a step, "PHASE FUNCTION N". It is added to the file
 * STAND_IN_STEPS, and fails if it is STAND_IN_FAILING_STEP. With STAND_IN_FAILURES_LAST, so do the
 * function's later calls. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_set_to(const char *variable, const char *text) {
    return getenv(variable) && !strcmp(getenv(variable), text);
}

static int step_fails(const char *function) {
    static struct { const char *function; int phase, calls; } seen[64];
    if (!getenv("STAND_IN_PHASE")) return 0;
    int at = 0, phase = atoi(getenv("STAND_IN_PHASE"));
    while (seen[at].function && seen[at].function != function) at++;
    if (seen[at].phase != phase) seen[at].calls = 0;
    seen[at].function = function, seen[at].phase = phase;
    char step[128];
    snprintf(step, sizeof step, "%d %s %d", phase, function, ++seen[at].calls);
    FILE *notes = getenv("STAND_IN_STEPS") ? fopen(getenv("STAND_IN_STEPS"), "a") : NULL;
    if (notes) fprintf(notes, "%s\n", step), fclose(notes);
    if (is_set_to("STAND_IN_FAILING_STEP", step)) return !setenv("STAND_IN_FAILED", function, 1);
    return getenv("STAND_IN_FAILURES_LAST") && is_set_to("STAND_IN_FAILED", function);
}
