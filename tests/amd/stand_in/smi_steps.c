/* Stands in front of AMD's real SMI library, so that its calls can fail. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "steps.h"

enum { RSMI_STATUS_FILE_ERROR = 3 };

/* The library also calls its own functions, and those calls are no steps of ours. */
static __thread int depth;

#define FORWARD(name)                                                     \
    int name(long a, long b, long c, long d) {                            \
        if (!depth && step_fails(#name)) return RSMI_STATUS_FILE_ERROR;   \
        int (*real)(long, long, long, long) = dlsym(RTLD_NEXT, #name);    \
        depth++;                                                          \
        int status = real(a, b, c, d);                                    \
        depth--;                                                          \
        return status;                                                    \
    }

FORWARD(rsmi_init)
FORWARD(rsmi_version_get)
FORWARD(rsmi_num_monitor_devices)
FORWARD(rsmi_dev_pci_id_get)
FORWARD(rsmi_dev_drm_render_minor_get)
FORWARD(rsmi_dev_power_ave_get)
FORWARD(rsmi_dev_energy_count_get)
FORWARD(rsmi_dev_temp_metric_get)
FORWARD(rsmi_dev_gpu_clk_freq_get)
