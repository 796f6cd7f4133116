/* Released files load, answer the same, resume, and are written so that their release can still read them. */
#include <math.h>
#include <stdlib.h>

#include "format/container/container.h"
#include "tests/release/kept.h"

/* Other vector instructions round otherwise, and training carries that from step to step. */
static const double ANSWER_TOLERANCE = 1e-5, LOSS_TOLERANCE = 1e-4;

/* The text is that of the file, but for the last digits of its numbers. */
static void assert_alike(const char *got, const char *path, double tolerance)
{
    char *kept = test_read_file(path, NULL);
    for (const char *want = kept; *want || *got;) {
        char *want_end = NULL, *got_end = NULL;
        const double wanted = strtod(want, &want_end), found = strtod(got, &got_end);
        const bool numbers = want_end != want && got_end != got;
        ck_assert_msg(numbers ? fabs(found - wanted) <= tolerance * (1 + fabs(wanted)) : *got == *want,
                      "%s has \"%.40s\", not \"%.40s\"", path, want, got);
        want = numbers ? want_end : want + 1;
        got = numbers ? got_end : got + 1;
    }
    free(kept);
}

static const struct {
    const char *model, *flags, *answers;
} predictions[] = {
    {"kinds.snn", "--data homes.csv --probabilities", "kinds.answers"},
    {"kinds.snn", "--data kinds.snnd --probabilities", "kinds.answers"},
    {"deflated.snn", "--data homes.csv --probabilities", "kinds.answers"},
    {"layers.snn", "--data homes.csv", "layers.answers"},
    {"layers.snn", "--data rents.snnd", "layers.answers"},
    {"halves.snn", "--data homes.csv", "halves.answers"},
    {"int8/layers.snn", "--data homes.csv", "int8/layers.answers"},
    {"grid/grid.snn", "--data grid/points.csv", "grid/grid.answers"},
    {"bars.snn", "--data bars.snnd --probabilities", "bars.answers"},
    {"bare.snn", "--data bars.idx", "bare.answers"},
};

TEST_EACH(models_answer_as_they_did, COUNT_OF(predictions))
{
    fetch_kept_files();
    assert_alike(run("snnrun predict %s %s", predictions[_i].model, predictions[_i].flags).out,
                 predictions[_i].answers, ANSWER_TOLERANCE);
}
END_TEST

static const char *const runs[][2] = {
    {"kinds.snn", "kinds.resumed"}, {"deflated.snn", "kinds.resumed"}, {"layers.snn", "layers.resumed"}};

/* The losses follow from the optimizer's state, the schedule, the holdout, the shuffle and the dropout. */
TEST_EACH(checkpoints_go_on_as_they_did, COUNT_OF(runs))
{
    fetch_kept_files();
    ASSERT_HAS(run("snnrun train %s --json >epochs", runs[_i][0]).err, "resuming");
    assert_alike(run("grep -oE '\"(valid_)?loss\": [^,}]+' epochs").out, runs[_i][1], LOSS_TOLERANCE);
}
END_TEST

TEST(a_finished_run_knows_its_data_when_that_is_read_again)
{
    fetch_kept_files();
    run("cp bars.snn before.snn && snnrun train bars.snn --data bars.idx --labels bars_labels.idx");
    run("snnrun train bars.snn && cmp bars.snn before.snn");
}
END_TEST

static struct container opened(const char *path)
{
    size_t size = 0;
    const char *bytes = test_read_file(path, &size);
    struct container file;
    ASSERT_OK(snni_container_open(&file, bytes, size, path, snni_container_kind(bytes, size),
                                  "GRPH RCPE WGHT WF16 WI08 SCHM NAME INPT ANSW COLS"));
    return file;
}

/* The file "new" has the very sections of the kept one, and any other may be skipped. */
static void assert_written_like(const char *path)
{
    const struct container kept = opened(path), written = opened("new");
    ck_assert_mem_eq(written.bytes, kept.bytes, 16); /* the magic, the kind and the version */
    for (struct section old = {0}, found; snni_container_next(&kept, &old);) {
        ASSERT_OK(snni_container_require(&written, old.type, &found));
        ck_assert_msg(found.flags == old.flags && found.size == old.size &&
                          !memcmp(found.bytes, old.bytes, old.size),
                      "the %s section differs from that of %s", old.type, path);
    }
    free((void *)kept.bytes);
    free((void *)written.bytes);
}

static const char *const models[] = {"kinds.snn", "layers.snn", "bars.snn", "bare.snn", "open.snn"};

TEST_EACH(models_are_saved_as_they_were, COUNT_OF(models))
{
    fetch_kept_files();
    snn_model *model = NULL;
    ASSERT_OK(snn_model_load(models[_i], &model));
    ASSERT_OK(snn_model_save(model, "new"));
    assert_written_like(models[_i]);
    snn_model_free(model);
}
END_TEST

static const char *const sources[][2] = {
    {"snnc convert homes.csv --target kind --drop rent,fee,count", "kinds.snnd"},
    {"snnc convert homes.csv --target rent,fee --drop kind --weight count", "rents.snnd"},
    {"snnc convert bars.idx --labels bars_labels.idx", "bars.snnd"},
    {"snnc compile layers.net", "open.snn"},
    {"snnc strip layers.snn --weights fp16", "halves.snn"},
    {"snnc strip layers.snn --weights int8", "int8/layers.snn"},
};

TEST_EACH(sources_give_the_files_that_they_gave, COUNT_OF(sources))
{
    fetch_kept_files();
    run("%s -o new", sources[_i][0]);
    assert_written_like(sources[_i][1]);
}
END_TEST
