#include "format/os/resources.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const char CGROUP_ROOT[] = "/sys/fs/cgroup";

struct file_text {
    char text[4096];
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The start of a small file, which is empty if the file cannot be read. */
static struct file_text read_text(const char *folder, const char *name)
{
    struct file_text start;
    char path[PATH_MAX];
    const int file =
        snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t length = file < 0 ? 0 : read(file, start.text, sizeof start.text - 1);
    start.text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
    return start;
}

/* The number that follows `key` in a file, or else `otherwise`. */
static size_t read_number(const char *folder, const char *name, const char *key, size_t otherwise)
{
    const struct file_text file = read_text(folder, name);
    const char *found = strstr(file.text, key);
    if (!found)
        return otherwise;
    char *end;
    const long long number = strtoll(found + strlen(key), &end, 10);
    return end > found + strlen(key) && number >= 0 ? (size_t)number : otherwise;
}

/* ---- One control group ---- */

typedef size_t limit_fn(const char *folder);

/* Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has two files, and -1 for no quota. */
static size_t cores_in(const char *folder)
{
    const size_t quota = read_number(folder, "cpu.max", "", read_number(folder, "cpu.cfs_quota_us", "", 0));
    const size_t period =
        read_number(folder, "cpu.max", " ", read_number(folder, "cpu.cfs_period_us", "", 0));
    return quota && period ? quota / smaller(quota, period) : SIZE_MAX;
}

static size_t memory_in(const char *folder)
{
    static const struct {
        const char *limit, *usage, *active_files, *inactive_files;
    } limits[] = {
        {"memory.max", "memory.current", "\nactive_file ", "\ninactive_file "},
        {"memory.high", "memory.current", "\nactive_file ", "\ninactive_file "},
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_active_file ", "\ntotal_inactive_file "},
    };
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        const size_t limit = read_number(folder, limits[i].limit, "", SIZE_MAX);
        if (limit == SIZE_MAX)
            continue;
        const size_t used = read_number(folder, limits[i].usage, "", 0);
        const size_t cached = read_number(folder, "memory.stat", limits[i].active_files, 0) +
                              read_number(folder, "memory.stat", limits[i].inactive_files, 0);
        least = smaller(least, limit - smaller(limit, used - smaller(used, cached)));
    }
    return least;
}

/* ---- All that the process belongs to ---- */

/* A container may see its own group as the root, whatever the path says; the walk up ends there. */
static size_t least_up_to_root(const char *root, const char *controller, const char *group, size_t length,
                               limit_fn *limit_in)
{
    size_t least = SIZE_MAX;
    for (size_t end = length + 1; end-- > 0;) {
        char folder[PATH_MAX];
        if ((end == length || group[end] == '/') &&
            snprintf(folder, sizeof folder, "%s/%s%.*s", root, controller, (int)end, group) < PATH_MAX)
            least = smaller(least, limit_in(folder));
    }
    return least;
}

/* A line is NUMBER:CONTROLLERS:PATH, where version 2 names no controllers. */
static size_t least_of_groups(const char *membership, const char *root, const char *controller,
                              limit_fn *limit_in)
{
    size_t least = SIZE_MAX;
    for (const char *line = membership; *line; line += strspn(line, "\n")) {
        const char *end = line + strcspn(line, "\n");
        const char *controllers = memchr(line, ':', (size_t)(end - line));
        const char *colon =
            controllers ? memchr(controllers + 1, ':', (size_t)(end - controllers - 1)) : NULL;
        if (colon) {
            char list[128], wanted[16];
            snprintf(list, sizeof list, ",%.*s,", (int)(colon - controllers - 1), controllers + 1);
            snprintf(wanted, sizeof wanted, ",%s,", controller);
            const bool unified = colon == controllers + 1;
            if (unified || strstr(list, wanted))
                least = smaller(least, least_up_to_root(root, unified ? "" : controller, colon + 1,
                                                        (size_t)(end - colon - 1), limit_in));
        }
        line = end;
    }
    return least;
}

size_t snni_cgroup_cores(const char *membership, const char *root)
{
    return least_of_groups(membership, root, "cpu", cores_in);
}

size_t snni_cgroup_memory(const char *membership, const char *root)
{
    return least_of_groups(membership, root, "memory", memory_in);
}

static size_t core_quota(void)
{
    const struct file_text membership = read_text("/proc/self", "cgroup");
    return snni_cgroup_cores(membership.text, CGROUP_ROOT);
}

size_t snni_os_cores(void)
{
    cpu_set_t allowed[8]; /* 8,192 cores, the most that Linux supports */
    const int cores =
        sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
    return smaller((size_t)cores, core_quota());
}

size_t snni_os_machine_cores(void)
{
    return smaller((size_t)sysconf(_SC_NPROCESSORS_ONLN), core_quota());
}

void snni_os_prefer_huge_pages(void *memory, size_t size)
{
    madvise(memory, size, MADV_HUGEPAGE);
}

static size_t bytes_of(size_t kibibytes)
{
    return kibibytes > SIZE_MAX >> 10 ? SIZE_MAX : kibibytes << 10;
}

/* What a limit of `ulimit` leaves. `usage` is its line in /proc/self/status. */
static size_t room_under(int resource, const char *usage)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= SIZE_MAX)
        return SIZE_MAX;
    return limit.rlim_cur - smaller(limit.rlim_cur, bytes_of(read_number("/proc/self", "status", usage, 0)));
}

size_t snni_os_free_memory(void)
{
    const struct file_text membership = read_text("/proc/self", "cgroup");
    const size_t available = bytes_of(read_number("/proc", "meminfo", "MemAvailable:", SIZE_MAX));
    return smaller(smaller(available, snni_cgroup_memory(membership.text, CGROUP_ROOT)),
                   smaller(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:")));
}
