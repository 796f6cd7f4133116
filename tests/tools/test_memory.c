/* --memory, as the system counts it. */
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/tools/shell.h"

enum { SIDE = 32, FEW_ROWS = 2000, MANY_ROWS = 24000 /* 24 MiB */, SLACK_MIB = 8 };

/* Pictures that are dark or bright, as NAME.idx, and their classes as NAME.labels. */
static void write_pictures(const char *name, uint32_t rows)
{
    char path[64];
    snprintf(path, sizeof path, "%s.idx", name);
    FILE *pictures = fopen(path, "w");
    snprintf(path, sizeof path, "%s.labels", name);
    FILE *labels = fopen(path, "w");
    const uint8_t header[] = {0, 0,    8, 3, 0, 0,   (uint8_t)(rows >> 8), (uint8_t)rows, 0, 0,
                              0, SIDE, 0, 0, 0, SIDE};
    fwrite(header, 1, sizeof header, pictures);
    for (uint32_t row = 0; row < rows; row++) {
        uint8_t pixels[SIDE * SIDE];
        memset(pixels, (int)(row % 256), sizeof pixels);
        fwrite(pixels, 1, sizeof pixels, pictures);
        fputs(row % 256 < 128 ? "dark\n" : "bright\n", labels);
    }
    fclose(pictures);
    fclose(labels);
}

/* Of any command so far. */
static long peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_maxrss / 1024;
}

static void run_all_commands(const char *name)
{
    run("N=%s; M='--memory 2M --device cpu --quiet'; set -e\n"
        "snnrun train $N.snn --data $N.idx --labels $N.labels --hidden none --epochs 1 --report r.html $M\n"
        "snnc convert $N.idx --labels $N.labels -o $N.snnd\n"
        "snnrun eval $N.snn --data $N.snnd --report r.html $M\n"
        "cat $N.snnd | snnrun predict $N.snn -o answers.csv $M",
        name);
}

TEST(more_rows_take_no_more_memory)
{
    setenv("ASAN_OPTIONS", "quarantine_size_mb=0", 1);
    write_pictures("few", FEW_ROWS);
    write_pictures("many", MANY_ROWS);
    run_all_commands("few");
    const long few = peak_mib();
    run_all_commands("many");
    ck_assert_int_le(peak_mib(), few + SLACK_MIB);

    run("snnrun train held.snn --data many.snnd --hidden none --epochs 1 --device cpu");
    ck_assert_int_gt(peak_mib(), few + SLACK_MIB);
}
END_TEST

TEST(members_hold_the_rows_once)
{
    setenv("ASAN_OPTIONS", "quarantine_size_mb=0", 1);
    /* 8 MiB of floats, of which seven more copies would be far past the slack. */
    run("awk 'BEGIN { for (r = 0; r < 32768; r++) { for (c = 0; c < 64; c++) printf \"%%d.5,\", rand() * 3; "
        "print r %% 2 } }' > t.csv && snnc convert t.csv --target last");
#define ONE_EPOCH "--data t.snnd --hidden none --bins 2 --epochs 1 --threads 1 --device cpu"
    run("snnrun train one.snn " ONE_EPOCH);
    const long one = peak_mib();
    run("snnrun train eight.snn --members 8 " ONE_EPOCH);
    ck_assert_int_le(peak_mib(), one + 3L * SLACK_MIB);
}
END_TEST

TEST(the_memory_that_members_are_said_to_need_is_enough)
{
    write_classes("pets.csv", "ant", "bee", "cat");
    const char *told = run("! snnrun train m.snn --data pets.csv --epochs 1 --memory 1K --device cpu").err;
    ASSERT_HAS(told, "at least ");
    const long needed = strtol(strstr(told, "at least ") + strlen("at least "), NULL, 10);
    run("snnrun train m.snn --data pets.csv --epochs 1 --memory %ldK --device cpu", needed);
}
END_TEST

TEST(the_trials_of_a_sweep_stream_as_lone_runs_do)
{
    write_classes("pets.csv", "ant", "bee", "cat");
#define FLAGS "--data pets.csv --hidden 8 --epochs 3 --batch 16 --memory 2K --device cpu"
    ASSERT_HAS(run("snnrun sweep best.snn --try lr=0.02,1e-7 " FLAGS).err, "one at a time");
    ASSERT_HAS(run("snnrun train lone.snn --lr 0.02 " FLAGS).err, "streaming the data");
    ck_assert(inspected("best.snn", "weights_crc32") == inspected("lone.snn", "weights_crc32"));
}
END_TEST
