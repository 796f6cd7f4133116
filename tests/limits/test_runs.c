/* The limits of training and sweeps, and networks that are within the limits but not within memory. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "format/os/resources.h"
#include "tests/limits/cap.h"
#include "tests/table/tables.h"

TEST(a_sweep_has_at_most_1024_trials)
{
    snn_sweep *sweep;
    ASSERT_OK(snn_sweep_open("t.snn", NULL, &sweep));
    ASSERT_REFUSED(snn_sweep_try(sweep, "seed", "0-18446744073709551615"), SNN_ERROR_ARGUMENT, "1024 trials");
    ASSERT_OK(snn_sweep_try(sweep, "batch", "1-32"));
    ASSERT_REFUSED(snn_sweep_try(sweep, "seed", "1-33"), SNN_ERROR_ARGUMENT, "1024 trials");
    ASSERT_OK(snn_sweep_try(sweep, "seed", "1-32"));
    snn_sweep_free(sweep);
}
END_TEST

TEST(a_step_is_refused_before_its_rows_are_read)
{
    snn_model *model;
    snn_trainer *trainer;
    const float one = 1;
    ASSERT_OK(snn_model_parse("input 1\ndense 1", &model));
    ASSERT_OK(snn_trainer_create(model, NULL, &trainer));
    ASSERT_REFUSED(snn_trainer_step(trainer, &one, &one, 16777217, NULL), SNN_ERROR_ARGUMENT,
                   "16777216 rows");
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(a_network_that_training_would_make_is_refused_before_it_is_drawn)
{
    const snn_dataset *data = table_of("1,0\n2,1\n4,0\n3,1\n", NULL);
    snn_trainer *trainer;
    ASSERT_OK(snn_trainer_open("t.snn", settings_of("device=cpu hidden=32768x32768"), &trainer));
    ASSERT_PAST_LIMIT(snn_trainer_fit(trainer, data, NULL, NULL, NULL), "limit of 1073741824");
    snn_trainer_free(trainer);
}
END_TEST

static rlim_t data_in_use(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    ck_assert(status && fread(text, 1, sizeof text - 1, status) > 0);
    fclose(status);
    return (rlim_t)strtoull(strstr(text, "VmData:") + strlen("VmData:"), NULL, 10) << 10;
}

/* A sanitizer ends the process if the system refuses it memory, so under one this shows that none is asked
 * for. */
TEST(a_network_within_the_limits_that_memory_cannot_hold_is_an_error)
{
    snn_model *model;
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_DATA, &usual), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){data_in_use() + CAP_BYTES, usual.rlim_max}), 0);
    ck_assert_uint_le(snni_os_free_memory(), CAP_BYTES);
    ASSERT_FAILS(snn_model_parse("input 32767\ndense 32768", &model), SNN_ERROR_MEMORY,
                 "4294967296 more bytes");
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &usual), 0);
}
END_TEST
