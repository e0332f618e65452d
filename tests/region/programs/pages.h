#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

/* Takes exactly this many page faults. */
static inline void touch_pages(size_t count) {
    size_t size = sysconf(_SC_PAGESIZE);
    char *pages = (char *)mmap(0, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(pages != MAP_FAILED);
    madvise(pages, count * size, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < count; page++) ((volatile char *)pages)[page * size] = 1;
    munmap(pages, count * size);
}
