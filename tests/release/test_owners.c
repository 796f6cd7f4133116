/* A call keeps none of its arguments unless snn.h says so. Under the address sanitizer, one that did would
 * fail here. */
#include <stdlib.h>

#include "tests/release/kept.h"

enum { INPUTS = 6, CLASSES = 3, ROWS = 24 };

static snn_settings *settings_with(const char *name, const char *value)
{
    snn_settings *settings = NULL;
    char *text = strdup(value);
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, name, text));
    free(text);
    return settings;
}

static snn_model *model_of_kinds(void)
{
    size_t size = 0;
    snn_model *model = NULL;
    char *bytes = test_read_file("kinds.snn", &size);
    ASSERT_OK(snn_model_load_memory(bytes, size, &model));
    free(bytes);
    return model;
}

/* Outlives the model, the settings and the path by which it was read. */
static snn_dataset *homes(void)
{
    snn_model *model = model_of_kinds();
    snn_settings *settings = settings_with("target", "kind");
    char *path = strdup("homes.csv");
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_load_for(model, path, settings, &data));
    free(path);
    snn_settings_free(settings);
    snn_model_free(model);
    return data;
}

TEST(a_reader_outlives_its_path_and_settings_and_a_predictor_its_model_too)
{
    fetch_kept_files();
    snn_model *model = model_of_kinds();
    snn_settings *settings = settings_with("threads", "2");
    char *path = strdup("homes.csv");
    snn_predictor *predictor = NULL;
    snn_reader *reader = NULL;
    ASSERT_OK(snn_predictor_create(model, settings, &predictor));
    ASSERT_OK(snn_reader_open(model, path, settings, &reader));
    snn_settings_free(settings);
    free(path);

    double inputs[ROWS * INPUTS], outputs[ROWS * CLASSES];
    size_t rows = 0;
    ASSERT_OK(snn_reader_next(reader, inputs, ROWS, &rows));
    snn_reader_free(reader);
    snn_model_free(model);
    ck_assert_uint_eq(rows, ROWS);
    ASSERT_OK(snn_predict_f64(predictor, inputs, rows, outputs));
    ck_assert_double_eq_tol(outputs[0] + outputs[1] + outputs[2], 1, 1e-5);
    snn_predictor_free(predictor);
}
END_TEST

TEST(scores_and_plans_outlive_what_they_describe)
{
    fetch_kept_files();
    snn_model *model = model_of_kinds();
    snn_dataset *data = homes();
    snn_settings *settings = settings_with("device", "cpu");
    snn_scores *scores = NULL;
    snn_plan_info *plan = NULL;
    ASSERT_OK(snn_evaluate(model, data, settings, &scores));
    ASSERT_OK(snn_plan(model, settings, &plan));
    snn_settings_free(settings);
    snn_dataset_free(data);
    snn_model_free(model);

    size_t counted = 0;
    for (size_t i = 0; i < scores->classes * scores->classes; i++)
        counted += scores->confusion[i];
    ck_assert_uint_eq(counted, ROWS);
    ck_assert_str_eq(plan->device, "cpu");
    ck_assert_str_eq(plan->precision, "fp32");
    ck_assert(*plan->device_description && *plan->strategy && *plan->stages[0]->work);
    snn_scores_free(scores);
    snn_plan_free(plan);
}
END_TEST

TEST(a_trainer_outlives_its_path_its_settings_and_the_data_of_a_fit)
{
    fetch_kept_files();
    snn_settings *settings = settings_with("epochs", "2");
    ASSERT_OK(snn_settings_set(settings, "hidden", "8"));
    char *path = strdup("new.snn");
    snn_trainer *trainer = NULL;
    ASSERT_OK(snn_trainer_open(path, settings, &trainer));
    snn_settings_free(settings);
    free(path);
    for (int fit = 0; fit < 2; fit++) {
        snn_dataset *data = homes();
        ASSERT_OK(snn_trainer_fit(trainer, data, data, NULL, NULL));
        snn_dataset_free(data);
    }
    ck_assert_int_eq(snn_trainer_outcome(trainer), SNN_OUTCOME_NOTHING_TO_DO);
    ASSERT_HAS(snn_model_data_path(snn_trainer_model(trainer)), "homes.csv");
    const float inputs[INPUTS] = {80, 3, 0, 30000, 1, 9e8F}, target = 1;
    ASSERT_OK(snn_trainer_step(trainer, inputs, &target, 1, NULL));
    ASSERT_OK(snn_model_save(snn_trainer_model(trainer), "stepped.snn"));
    snn_trainer_free(trainer);
}
END_TEST

TEST(a_sweep_outlives_the_same_and_the_text_of_its_values)
{
    fetch_kept_files();
    snn_settings *settings = settings_with("epochs", "2");
    char *path = strdup("new.snn"), *name = strdup("hidden"), *values = strdup("2,3");
    snn_sweep *sweep = NULL;
    ASSERT_OK(snn_sweep_open(path, settings, &sweep));
    ASSERT_OK(snn_sweep_try(sweep, name, values));
    snn_settings_free(settings);
    free(path);
    free(name);
    free(values);
    snn_dataset *data = homes();
    ASSERT_OK(snn_sweep_fit(sweep, data, NULL, NULL, NULL));
    snn_dataset_free(data);

    const snn_trial *best = snn_sweep_trial(sweep, 0);
    ck_assert_str_eq(best->names[0], "hidden");
    ck_assert_str_eq(best->values[0], best->index ? "3" : "2");
    ck_assert_str_eq(snn_model_class_name(snn_sweep_model(sweep), 0), "flat");
    snn_sweep_free(sweep);
}
END_TEST

/* `call` is to make `made`, which holds rubbish before. */
#define ASSERT_MAKES_NULL(type, call)       \
    do {                                    \
        type *made = (type *)(void *)&made; \
        ck_assert_int_ne((call), SNN_OK);   \
        ck_assert_msg(!made, "%s", #call);  \
    } while (0)

TEST(what_a_failed_call_was_to_make_is_null)
{
    fetch_kept_files();
    snn_model *model = model_of_kinds(), *open = NULL;
    snn_dataset *bars = NULL;
    snn_settings *nowhere = settings_with("device", "cuda:99");
    const float row[1] = {0};
    const int32_t class = -1;
    ASSERT_OK(snn_model_load("open.snn", &open));
    ASSERT_OK(snn_dataset_load("bars.snnd", NULL, &bars));

    ASSERT_MAKES_NULL(snn_model, snn_model_load("homes.csv", &made));
    ASSERT_MAKES_NULL(snn_model, snn_model_load_memory("x", 1, &made));
    ASSERT_MAKES_NULL(snn_model, snn_model_parse("x", &made));
    ASSERT_MAKES_NULL(snn_model, snn_model_compile("missing", &made));
    ASSERT_MAKES_NULL(snn_model, snn_model_create(NULL, NULL, &made));
    ASSERT_MAKES_NULL(snn_predictor, snn_predictor_create(open, NULL, &made));
    ASSERT_MAKES_NULL(snn_predictor, snn_predictor_create_cuda(open, NULL, NULL, &made));
    ASSERT_MAKES_NULL(snn_predictor, snn_predictor_init("x", 1, NULL, 0, &made));
    ASSERT_MAKES_NULL(snn_dataset, snn_dataset_load("missing", NULL, &made));
    ASSERT_MAKES_NULL(snn_dataset, snn_dataset_load_for(model, "missing", NULL, &made));
    ASSERT_MAKES_NULL(snn_dataset, snn_dataset_load_like(model, "missing", NULL, &made));
    ASSERT_MAKES_NULL(snn_dataset, snn_table_convert("missing", "new", NULL, &made));
    ASSERT_MAKES_NULL(snn_dataset, snn_dataset_from_classes(row, 1, 1, &class, &made));
    ASSERT_MAKES_NULL(snn_dataset, snn_dataset_from_targets(row, 0, 1, row, 1, &made));
    ASSERT_MAKES_NULL(snn_reader, snn_reader_open(model, "missing", NULL, &made));
    ASSERT_MAKES_NULL(snn_trainer, snn_trainer_create(NULL, NULL, &made));
    ASSERT_MAKES_NULL(snn_trainer, snn_trainer_open("homes.csv", NULL, &made));
    ASSERT_MAKES_NULL(snn_sweep, snn_sweep_open("homes.csv", NULL, &made));
    ASSERT_MAKES_NULL(snn_scores, snn_evaluate(model, bars, NULL, &made));
    ASSERT_MAKES_NULL(snn_scores, snn_evaluate_rows(model, bars, &(size_t){99}, 1, NULL, &made));
    ASSERT_MAKES_NULL(snn_scores, snn_evaluate_held_out(NULL, bars, NULL, &made));
    ASSERT_MAKES_NULL(snn_plan_info, snn_plan(model, nowhere, &made));
    ASSERT_MAKES_NULL(snn_plan_info, snn_profile(model, nowhere, &made));
    ASSERT_MAKES_NULL(snn_plan_info, snn_bench_train(model, 8, nowhere, &made));
    ASSERT_MAKES_NULL(snn_plan_info, snn_bench_predict(model, 8, nowhere, &made));
    ASSERT_MAKES_NULL(snn_plan_info, snn_bench_predict_cuda(model, 8, nowhere, &made));
    ASSERT_MAKES_NULL(snn_plan_info, snn_bench_sweep(model, 8, 2, nowhere, &made));
    snn_settings_free(nowhere);
    snn_dataset_free(bars);
    snn_model_free(open);
    snn_model_free(model);
}
END_TEST
