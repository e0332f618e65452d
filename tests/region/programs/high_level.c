/* PAPI's high-level calls, and then a set of the program's own. */
#include <papi.h>

#include "pages.h"

int main(void) {
    assert(PAPI_hl_stop() == PAPI_ENOEVNT);
    assert(PAPI_hl_region_begin("solve \xff") == PAPI_OK);
    assert(PAPI_is_initialized());
    for (int step = 1; step <= 2; step++) {
        touch_pages(1000 * step);
        assert(PAPI_hl_read("solve \xff") == PAPI_OK);
    }
    touch_pages(4000);
    assert(PAPI_hl_read("other") == PAPI_EINVAL);
    assert(PAPI_hl_region_end("solve \xff") == PAPI_OK);

    PAPI_hl_region_begin("across the stop");
    assert(PAPI_hl_stop() == PAPI_OK);
    PAPI_hl_region_begin("again");
    touch_pages(500);
    PAPI_hl_region_end("again");
    return PAPI_hl_region_end("across the stop");
}
