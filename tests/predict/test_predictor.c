/* The predictor against the reference, and its promises to callers. */
#include "kernels/cpu/kernels.h"
#include "tests/predict/models.h"

/* Frees `settings`. The answers are to be freed. */
static float *answers_of(const snn_model *model, snn_settings *settings, const float *inputs, size_t rows,
                         size_t at_once)
{
    const size_t columns = snn_model_inputs(model), width = snn_model_outputs(model);
    float *outputs = reference_allocate(rows * width, sizeof *outputs);
    snn_predictor *predictor;
    ASSERT_OK(snn_predictor_create(model, settings, &predictor));
    for (size_t r = 0; r < rows; r += at_once)
        ASSERT_OK(snn_predict(predictor, inputs + r * columns, rows - r < at_once ? rows - r : at_once,
                              outputs + r * width));
    snn_predictor_free(predictor);
    snn_settings_free(settings);
    return outputs;
}

static void check_network(const snn_model *model, const char *set, const float *inputs, size_t rows,
                          const double *want)
{
    const size_t count = rows * snn_model_outputs(model);
    float *whole = answers_of(model, SETTINGS("instructions", set), inputs, rows, rows);
    float *singly = answers_of(model, SETTINGS("instructions", set), inputs, rows, 1);
    float *threaded = answers_of(model, SETTINGS("instructions", set, ALL_THREADS("3")), inputs, rows, rows);
    double *got = reference_allocate(count, sizeof *got);
    for (size_t i = 0; i < count; i++)
        got[i] = whole[i];
    ck_assert_double_lt(relative_error(got, want, NULL, count), FORWARD_BOUND);
    ck_assert_msg(same_bits(singly, whole, count * sizeof *whole), "%s: a row's answer depends on its batch",
                  set);
    ck_assert_msg(same_bits(threaded, whole, count * sizeof *whole), "%s: threads change the answer", set);
    free(got);
    free(threaded);
    free(singly);
    free(whole);
}

TEST_EACH(random_networks_agree_with_the_reference_and_give_a_row_the_same_bits_in_any_company, 40)
{
    struct dice dice = {(uint64_t)_i};
    struct shape shape;
    snn_model *model;
    shape_draw(&dice, &full_limits, &shape);
    ASSERT_OK(snni_model_new(&model));
    model->member.graph = shape.graph;
    ASSERT_OK(snni_model_initialise(model, shape.graph.nodes[0].width, graph_output(&shape.graph)->width));
    const size_t rows = dice_between(&dice, 1, 110);
    float *inputs = random_floats(rows * snn_model_inputs(model), &dice);
    double *want = reference_outputs(with_stirred_weights(model, &dice), inputs, rows);
    for (enum instructions set = 0; set < INSTRUCTION_SETS; set++)
        if (snni_cpu_kernels(set))
            check_network(model, snni_instruction_sets[set].name, inputs, rows, want);
    free(want);
    free(inputs);
    snn_model_free(model);
}

TEST(threads_answer_more_rows_than_one_round_holds)
{
    enum { ROWS = 9000 };
    snn_model *model = parsed("input 3\ndense 5 relu\ndense 2 softmax\n");
    float *inputs = random_floats((size_t)ROWS * 3, &(struct dice){1});
    float *alone = answers_of(model, NULL, inputs, ROWS, ROWS);
    float *together = answers_of(model, SETTINGS(ALL_THREADS("2")), inputs, ROWS, ROWS);
    ck_assert(same_bits(alone, together, sizeof(float[ROWS][2])));
    free(together);
    free(alone);
    free(inputs);
    snn_model_free(model);
}

TEST(raw_columns_are_encoded_and_answers_come_in_the_targets_units)
{
    snn_model *model = table_model();
    snn_predictor *predictor;
    double got[TABLE_ROWS], *want = reference_outputs(model, table_inputs, TABLE_ROWS);
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ck_assert_uint_eq(snn_predictor_inputs(predictor), TABLE_COLUMNS);
    ck_assert_uint_eq(snn_predictor_outputs(predictor), 1);
    ASSERT_OK(snn_predict_f64(predictor, table_rows, TABLE_ROWS, got));
    for (size_t r = 0; r < TABLE_ROWS; r++)
        ck_assert_double_eq_tol(got[r], 1000 + 50 * want[r], 1e-4);
    float answer;
    ASSERT_OK(snn_predict(predictor, (const float[]){NAN, -1, 0}, 1, &answer));
    ck_assert_float_eq(answer, (float)got[2]);
    free(want);
    snn_predictor_free(predictor);
    snn_model_free(model);
}

TEST(a_predictor_keeps_its_weights_until_it_is_refreshed_with_a_model_of_its_shape)
{
    snn_model *model = parsed("input 1\ndense 1\n"), *other = parsed("input 1\ndense 1 relu\n");
    snn_predictor *predictor;
    float answer;
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){1}, &(float){0}));
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){2}, &(float){1}));
    ASSERT_FAILS(snn_predictor_refresh(predictor, other), SNN_ERROR_MISMATCH, "other layers");
    ASSERT_OK(snn_predict(predictor, &(float){1024.25F}, 1, &answer));
    ck_assert_float_eq(answer, 1024.25F);
    ASSERT_OK(snn_predictor_refresh(predictor, model));
    snn_model_free(model);
    ASSERT_OK(snn_predict(predictor, &(float){1024.25F}, 1, &answer));
    ck_assert_float_eq(answer, 2049.5F);
    snn_predictor_free(predictor);
    snn_model_free(other);
}

TEST(wrong_calls_are_refused_and_no_rows_are_fine)
{
    snn_model *model = parsed("input 1\ndense 1\n"), *open;
    snn_predictor *predictor;
    ASSERT_OK(snn_model_parse("input auto\ndense 1\n", &open));
    ASSERT_FAILS(snn_predictor_create(NULL, NULL, &predictor), SNN_ERROR_ARGUMENT, "needs a model");
    ck_assert_int_ne(snn_predictor_create(open, NULL, &predictor), SNN_OK);
    ck_assert_ptr_null(predictor);
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict(predictor, NULL, 0, NULL));
    ASSERT_FAILS(snn_predict(predictor, NULL, 1, &(float){0}), SNN_ERROR_ARGUMENT, "inputs");
    ASSERT_FAILS(snn_predict_f64(NULL, &(double){0}, 1, &(double){0}), SNN_ERROR_ARGUMENT, "predictor");
    snn_predictor_free(predictor);
    snn_model_free(open);
    snn_model_free(model);
}

TEST_EACH(a_predictor_fits_in_exactly_the_memory_it_asks_for_at_any_alignment, 3)
{
    snn_model *model = table_model();
    ASSERT_OK(snn_model_save(model, "model.snn"));
    size_t file_size, size;
    char *file = test_read_file("model.snn", &file_size);
    ASSERT_OK(snn_predictor_size(file, file_size, &size));
    char *block = malloc(size + (size_t)_i), *memory = memset(block + _i, 0xff, size);
    snn_predictor *predictor;
    ASSERT_FAILS(snn_predictor_init(file, file_size, memory, size - 1, &predictor), SNN_ERROR_MEMORY,
                 "was given");
    ck_assert_int_eq(snn_predictor_init(file, file_size - 1, memory, size, &predictor), SNN_ERROR_FORMAT);
    ASSERT_OK(snn_predictor_init(file, file_size, memory, size, &predictor));
    free(file);

    double got[TABLE_ROWS], *want = reference_outputs(model, table_inputs, TABLE_ROWS);
    ASSERT_OK(snn_predict_f64(predictor, table_rows, TABLE_ROWS, got));
    for (size_t r = 0; r < TABLE_ROWS; r++)
        ck_assert_double_eq_tol(got[r], 1000 + 50 * want[r], 1e-4);
    snn_predictor_free(predictor);
    free(want);
    free(block);
    snn_model_free(model);
}
