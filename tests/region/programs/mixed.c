/* Our regions, NVTX and ROCTX, each inside the one before. */
#include <hwcounters.h>
#include <nvtx3/nvToolsExt.h>
#include <roctracer/roctx.h>

#include "pages.h"

int main(void) {
    hwcounters_region_push("ours");
    nvtxRangePushA("nvtx");
    roctxRangePushA("roctx");
    touch_pages(1000);
    roctxRangePop();
    nvtxRangePop();
    return hwcounters_region_pop();
}
