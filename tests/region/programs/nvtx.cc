// A program that knows only NVTX: each form of name, two domains, and a library with its own tables.
#include <nvtx3/nvtx3.hpp>
#include <thread>

#include "pages.h"

extern "C" void library_work(void);

struct solver {
    static constexpr char const *name{"solver"};
};
struct step {
    static constexpr char const *message{"step"};
};

int main() {
    assert(nvtxRangePushA("narrow") == 0);
    assert(nvtxRangePushW(L"wide \u00e9") == 1);
    touch_pages(1000);
    nvtxMarkA("mark");
    assert(nvtxRangePop() == 1);
    library_work();
    assert(nvtxRangePop() == 0);

    for (int call = 0; call < 3; call++) {
        nvtx3::scoped_range_in<solver> range{nvtx3::registered_string_in<solver>::get<step>()};
        touch_pages(1000);
    }

    // Each domain has its own stack.
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_UNICODE;
    event.message.unicode = L"read";
    assert(nvtxDomainRangePushEx(nvtxDomainCreateA("io"), &event) == 0);
    assert(nvtxRangePushEx(nullptr) == 0);
    touch_pages(500);
    assert(nvtxDomainRangePop(nvtxDomainCreateW(L"io")) == 0);
    touch_pages(1500);
    nvtxRangePop();

    nvtxRangeId_t range = nvtxRangeStartA("range");
    std::thread([range] { nvtxRangeEnd(range); }).join();
}
