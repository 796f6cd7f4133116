/* The cores and memory that the process may use: its affinity mask, and the limits of its control groups. */
#include <sched.h>
#include <sys/stat.h>

#include "format/os/resources.h"
#include "runtime/cpu/host.h"
#include "tests/support/test.h"

static void make_groups(void)
{
    static const char *const folders[] = {"groups",     "groups/pod",     "groups/pod/box",
                                          "groups/cpu", "groups/cpu/box", "groups/memory"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        ck_assert_int_eq(mkdir(folders[i], 0700), 0);
}

TEST(the_tightest_quota_on_the_way_to_the_root_counts_in_whole_cores)
{
    make_groups();
    test_write_text("groups/pod/box/cpu.max", "max 100000\n");
    ck_assert_uint_eq(snni_cgroup_cores("0::/pod/box\n", "groups"), SIZE_MAX);
    test_write_text("groups/pod/cpu.max", "350000 100000\n");
    ck_assert_uint_eq(snni_cgroup_cores("0::/pod/box\n", "groups"), 3);
    test_write_text("groups/pod/box/cpu.max", "20000 100000\n");
    ck_assert_uint_eq(snni_cgroup_cores("0::/pod/box\n", "groups"), 1);
}

TEST(a_container_that_sees_its_own_group_as_the_root_finds_its_quota)
{
    make_groups();
    test_write_text("groups/cpu.max", "200000 100000\n");
    ck_assert_uint_eq(snni_cgroup_cores("0::/\n", "groups"), 2);
    ck_assert_uint_eq(snni_cgroup_cores("0::/not/mounted/here", "groups"), 2);
}

TEST(version_1_quotas_come_from_the_cpu_controller_alone)
{
    make_groups();
    test_write_text("groups/cpu/cpu.cfs_quota_us", "-1\n");
    test_write_text("groups/cpu/cpu.cfs_period_us", "100000\n");
    test_write_text("groups/cpu/box/cpu.cfs_quota_us", "400000\n");
    test_write_text("groups/cpu/box/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(snni_cgroup_cores("5:cpuset:/box\n3:cpu,cpuacct:/\n", "groups"), SIZE_MAX);
    ck_assert_uint_eq(snni_cgroup_cores("5:cpuset:/\nnonsense\n3:cpu,cpuacct:/box\n", "groups"), 4);
    ck_assert_uint_eq(snni_cgroup_cores("", "groups"), SIZE_MAX);
}

TEST(free_memory_is_the_tightest_limit_less_what_is_used_but_for_cached_files)
{
    make_groups();
    test_write_text("groups/pod/box/memory.max", "max\n");
    ck_assert_uint_eq(snni_cgroup_memory("0::/pod/box\n", "groups"), SIZE_MAX);
    test_write_text("groups/pod/memory.max", "9000\n");
    test_write_text("groups/pod/memory.current", "8000\n");
    test_write_text("groups/pod/memory.stat", "anon 1000\ninactive_file 4000\nactive_file 3000\n");
    ck_assert_uint_eq(snni_cgroup_memory("0::/pod/box\n", "groups"), 8000);
    test_write_text("groups/pod/box/memory.high", "500\n");
    test_write_text("groups/pod/box/memory.current", "600\n");
    ck_assert_uint_eq(snni_cgroup_memory("0::/pod/box\n", "groups"), 0);

    test_write_text("groups/memory/memory.limit_in_bytes", "7000\n");
    test_write_text("groups/memory/memory.usage_in_bytes", "3000\n");
    test_write_text("groups/memory/memory.stat", "cache 9\ninactive_file 1\ntotal_inactive_file 500\n");
    ck_assert_uint_eq(snni_cgroup_memory("4:memory:/\n3:cpu:/box\n", "groups"), 4500);
}

TEST(one_allowed_core_counts_as_one)
{
    cpu_set_t before, one;
    ck_assert_int_eq(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_uint_eq(snni_host_share(1), 1);
    ck_assert_int_eq(sched_setaffinity(0, sizeof before, &before), 0);
}

TEST(instructions_that_are_unknown_or_missing_are_named)
{
    enum instructions instructions;
    ASSERT_FAILS(snni_host_instructions("mmx", &instructions), SNN_ERROR_ARGUMENT, "\"mmx\"");
    const char *foreign = snni_cpu_kernels(INSTRUCTIONS_NEON) ? "avx2" : "neon";
    ASSERT_FAILS(snni_host_instructions(foreign, &instructions), SNN_ERROR_UNSUPPORTED, foreign);
    ASSERT_OK(snni_host_instructions("plain", &instructions));
    ck_assert_int_eq(instructions, INSTRUCTIONS_PLAIN);
}
