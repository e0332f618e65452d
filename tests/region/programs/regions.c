/* Each region call of hwcounters.h. With an argument, it crashes inside a region. */
#include <hwcounters.h>
#include <signal.h>
#include <string.h>

#include "pages.h"

int main(int argc, char **argv) {
    char name[] = "outer";
    assert(hwcounters_region_push(name) == 0);
    strcpy(name, "inner");
    uint64_t range = hwcounters_region_start("range");
    hwcounters_region_push(name);
    assert(hwcounters_region_depth() == 2);
    touch_pages(1000);
    hwcounters_region_mark("mark");
    assert(hwcounters_region_pop() == 0);
    if (argc > 1) raise(SIGKILL);
    assert(hwcounters_region_end("outer") == 0);
    touch_pages(2000);
    assert(hwcounters_region_stop(range) == 0);

    assert(hwcounters_region_push(NULL) == -1 && hwcounters_region_start(NULL) == 0);
    assert(strstr(hwcounters_last_error(), "null"));
    return hwcounters_region_flush();
}
