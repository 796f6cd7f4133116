/* The cores and the memory that this process may use. */
#ifndef SNN_FORMAT_OS_RESOURCES_H
#define SNN_FORMAT_OS_RESOURCES_H

#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

/* The cores in the calling thread's affinity mask, or as many as a CPU quota keeps busy if that is fewer. */
size_t snni_os_cores(void);

/* The same whatever the mask: what the processes of one job have between them. */
size_t snni_os_machine_cores(void);

/* The bytes that can be had without swapping, or passing the limit of a control group or of `ulimit`. Cached
 * files count as free. SIZE_MAX if the system does not say. */
size_t snni_os_free_memory(void);

/* For whole huge pages that are still untouched. */
void snni_os_prefer_huge_pages(void *memory, size_t size);

/* The tightest limits of the control groups that `membership` lists in the form of /proc/self/cgroup, and of
 * their parents, or SIZE_MAX. They are mounted at `root`. A quota counts in whole cores, and at least 1. */
size_t snni_cgroup_cores(const char *membership, const char *root);
size_t snni_cgroup_memory(const char *membership, const char *root);

#endif
