/* Hidden visibility gives it NVTX tables apart from the program's. */
#include <nvtx3/nvToolsExt.h>

#include "pages.h"

__attribute__((visibility("default"))) void library_work(void) {
    nvtxRangePushA("library");
    touch_pages(2000);
    nvtxRangePop();
}
