/* What the machine and the system allow this process. */
#ifndef SNN_RUNTIME_CPU_HOST_H
#define SNN_RUNTIME_CPU_HOST_H

#include "kernels/cpu/kernels.h"

/* The set called `name`, or if that is empty the fastest that the processor has. */
snn_status snni_host_instructions(const char *name, enum instructions *instructions);

/* The cores in the calling thread's affinity mask, or as many as a CPU quota keeps busy if that is fewer. */
uint32_t snni_host_cores(void);

/* The tightest CPU quota, in whole cores and at least 1, on the control groups that `membership` lists in the
 * form of /proc/self/cgroup, or on their parents. They are mounted at `root`. UINT32_MAX if there is none. */
uint32_t snni_cgroup_cores(const char *membership, const char *root);

#endif
