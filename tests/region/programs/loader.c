/* loader LIBRARY [FUNCTION]: calls a plugin's function, or pushes and pops through dlsym. */
#include <dlfcn.h>

#include "pages.h"

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    assert(library);
    if (argc > 2) return ((int (*)(void))dlsym(library, argv[2]))();
    ((int (*)(const char *))dlsym(library, "roctxRangePushA"))("looked up");
    touch_pages(1000);
    return ((int (*)(void))dlsym(library, "roctxRangePop"))();
}
