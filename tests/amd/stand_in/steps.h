/* STAND_IN_FAILING_STEP=N makes the Nth call fail. Listing repeats a call many times, so only each
 * function's first few calls are steps. */
#include <stdio.h>
#include <stdlib.h>

static int step_fails(const char *function) {
    static struct { const char *function; int calls; } seen[64];
    static int steps;
    const char *failing = getenv("STAND_IN_FAILING_STEP");
    if (!failing) return 0;
    int at = 0;
    while (seen[at].function && seen[at].function != function) at++;
    seen[at].function = function;
    if (++seen[at].calls > 8 || ++steps != atoi(failing)) return 0;
    fprintf(stderr, "stand-in: %s fails\n", function);
    return !setenv("STAND_IN_FAILED", function, 1);
}
