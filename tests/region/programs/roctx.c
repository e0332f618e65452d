/* A program, or with `main` renamed a plugin, that knows only ROCTX. */
#include <roctracer/roctx.h>

#include "pages.h"

int main(void) {
    assert(roctxRangePushA("outer") == 0);
    roctx_range_id_t range = roctxRangeStartA("range");
    assert(roctxRangePushA("inner") == 1);
    touch_pages(1000);
    roctxMarkA("mark");
    assert(roctxRangePop() == 1);
    assert(roctxRangePop() == 0);
    touch_pages(2000);
    roctxRangeStop(range);
    return 0;
}
