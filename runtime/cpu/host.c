#include "runtime/cpu/host.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/base/error.h"
#include "format/base/numeric.h"

snn_status snni_host_instructions(const char *name, enum instructions *instructions)
{
    for (int set = INSTRUCTION_SETS - 1; set >= 0; set--) {
        *instructions = (enum instructions)set;
        if (name[0] && strcmp(name, snni_instruction_sets[set].name) != 0)
            continue;
        if (snni_cpu_kernels(*instructions))
            return SNN_OK;
        if (name[0])
            return snni_fail(SNN_ERROR_UNSUPPORTED, "this processor has no %s instructions", name);
    }
    return snni_fail(SNN_ERROR_ARGUMENT, "--instructions takes avx512, avx2, neon or plain, not \"%s\"",
                     name);
}

/* The start of a small file as text, which is empty if the file cannot be read. */
static char *read_text(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    const int file =
        snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
    return text;
}

/* Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has two files, and -1 for no quota. */
static size_t quota_in(const char *folder)
{
    char text[64], *rest;
    long quota = strtol(read_text(folder, "cpu.max", text, sizeof text), &rest, 10);
    long period = strtol(rest, NULL, 10);
    if (!text[0]) {
        quota = strtol(read_text(folder, "cpu.cfs_quota_us", text, sizeof text), NULL, 10);
        period = strtol(read_text(folder, "cpu.cfs_period_us", text, sizeof text), NULL, 10);
    }
    return quota > 0 && period > 0 ? larger((size_t)(quota / period), 1) : UINT32_MAX;
}

/* A container may see its own group as the root, whatever the path says; the walk up ends there. */
static size_t tightest_quota(const char *root, const char *controller, const char *group, size_t length)
{
    size_t cores = UINT32_MAX;
    for (size_t end = length + 1; end-- > 0;) {
        char folder[PATH_MAX];
        if ((end == length || group[end] == '/') &&
            snprintf(folder, sizeof folder, "%s%s%.*s", root, controller, (int)end, group) < PATH_MAX)
            cores = smaller(cores, quota_in(folder));
    }
    return cores;
}

/* A line is NUMBER:CONTROLLERS:PATH, where version 2 names no controllers. */
uint32_t snni_cgroup_cores(const char *membership, const char *root)
{
    size_t cores = UINT32_MAX;
    for (const char *line = membership; *line; line += strspn(line, "\n")) {
        const char *end = line + strcspn(line, "\n");
        const char *controllers = memchr(line, ':', (size_t)(end - line));
        const char *colon =
            controllers ? memchr(controllers + 1, ':', (size_t)(end - controllers - 1)) : NULL;
        if (colon) {
            char list[128];
            snprintf(list, sizeof list, ",%.*s,", (int)(colon - controllers - 1), controllers + 1);
            const bool unified = colon == controllers + 1;
            if (unified || strstr(list, ",cpu,"))
                cores = smaller(
                    cores, tightest_quota(root, unified ? "" : "/cpu", colon + 1, (size_t)(end - colon - 1)));
        }
        line = end;
    }
    return (uint32_t)cores;
}

uint32_t snni_host_cores(void)
{
    cpu_set_t allowed[8]; /* 8,192 cores, the most that Linux supports */
    const int cores =
        sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
    char membership[4096];
    read_text("/proc/self", "cgroup", membership, sizeof membership);
    return (uint32_t)smaller((size_t)cores, snni_cgroup_cores(membership, "/sys/fs/cgroup"));
}
