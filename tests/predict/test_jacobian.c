/* The Jacobian against central differences of the float64 reference's predictions. */
#include <stdio.h>

#include "kernels/cpu/kernels.h"
#include "tests/predict/models.h"

/* The reference's answers to one raw row: the mean of the members', in the targets' units. To be freed. */
static double *reference_answers(const snn_model *model, const float *raw)
{
    const size_t width = snn_model_outputs(model);
    double *answers = reference_allocate(width, sizeof *answers);
    for (size_t m = 0; m < member_count(model); m++) {
        const snn_model *one = member_at(model, m);
        struct model_view view;
        ASSERT_OK(snni_model_view(one, &view));
        float *inputs = reference_allocate(view.stage.width, sizeof *inputs);
        encode_example(&(struct examples){raw, view.stage, .pitch = view.stage.columns}, 0, inputs);
        double *outputs = reference_outputs(one, inputs, 1);
        for (size_t i = 0; i < width; i++) {
            const struct target_scale scale = schema_target_scale(&one->schema, i);
            answers[i] += (outputs[i] * scale.scale + scale.offset) / member_count(model);
        }
        free(outputs);
        free(inputs);
    }
    return answers;
}

/* Writes the derivative of each output by one column. An input stage rounds to floats, so it needs a longer
 * step; without one the step is short enough to miss the kinks of ReLUs. */
static void difference(const snn_model *model, const float *row, size_t column, double *derivatives)
{
    const float step = model->schema.op_count ? 0x1p-8F : 0x1p-22F;
    const float ends[] = {row[column] - step, row[column] + step};
    const bool moves = !snn_model_categories(model, column) && !isnan(row[column]);
    float *raw = snni_duplicate(row, snn_model_inputs(model), sizeof *raw);
    double *answers[2];
    for (int side = 0; side < 2; side++) {
        raw[column] = ends[side];
        answers[side] = reference_answers(model, raw);
    }
    for (size_t i = 0; i < snn_model_outputs(model); i++)
        derivatives[i] = moves ? (answers[1][i] - answers[0][i]) / ((double)ends[1] - ends[0]) : 0;
    free(answers[0]);
    free(answers[1]);
    free(raw);
}

/* Compares the last row and a few others, in up to six columns. Frees `settings`. */
static void check_jacobian(const snn_model *model, snn_settings *settings, const float *inputs, size_t rows)
{
    const size_t columns = snn_model_inputs(model), width = snn_model_outputs(model);
    float *outputs = reference_allocate(2 * rows * width, sizeof *outputs),
          *predicted = outputs + rows * width;
    float *jacobian = reference_allocate(rows * width * columns, sizeof *jacobian);
    snn_predictor *predictor;
    ASSERT_OK(snn_predictor_create(model, settings, &predictor));
    ASSERT_OK(snn_predict_jacobian(predictor, inputs, rows, outputs, jacobian));
    ASSERT_OK(snn_predict(predictor, inputs, rows, predicted));
    ck_assert(same_bits(outputs, predicted, rows * width * sizeof *outputs));

    double *want = reference_allocate(width, sizeof *want), squared_error = 0, squared_size = 0;
    for (size_t row = (rows - 1) % (rows / 4 + 1); row < rows; row += rows / 4 + 1)
        for (size_t column = row % (columns / 6 + 1); column < columns; column += columns / 6 + 1) {
            difference(model, inputs + row * columns, column, want);
            for (size_t i = 0; i < width; i++) {
                squared_error += pow(jacobian[(row * width + i) * columns + column] - want[i], 2);
                squared_size += want[i] * want[i];
            }
        }
    ck_assert_double_le(sqrt(squared_error), 1e-4 * sqrt(squared_size) + 1e-7);
    snn_predictor_free(predictor);
    snn_settings_free(settings);
    free(want);
    free(jacobian);
    free(outputs);
}

TEST_EACH(random_networks_agree_with_finite_differences, 40)
{
    struct dice dice = {(uint64_t)_i};
    struct shape shape;
    snn_model *model;
    shape_draw(&dice, &full_limits, &shape);
    ASSERT_OK(snni_model_new(&model));
    model->member.graph = shape.graph;
    ASSERT_OK(snni_model_initialise(model, shape.graph.nodes[0].width, graph_output(&shape.graph)->width));
    const size_t rows = dice_between(&dice, 1, 12);
    float *inputs = random_floats(rows * snn_model_inputs(model), &dice);
    const enum instructions set = snni_cpu_kernels(_i % INSTRUCTION_SETS) ? _i % INSTRUCTION_SETS : 0;
    check_jacobian(with_stirred_weights(model, &dice),
                   SETTINGS("instructions", snni_instruction_sets[set].name), inputs, rows);
    free(inputs);
    snn_model_free(model);
}

TEST(fourier_features_dropout_and_a_softmax_are_differentiated_as_they_predict)
{
    snn_model *model = parsed("input 3\nfourier 5\ndense 20 gelu\ndropout 0.5\ndense 4 softmax\n");
    float *inputs = random_floats((size_t)50 * 3, &(struct dice){1});
    check_jacobian(model, NULL, inputs, 50);
    free(inputs);
    snn_model_free(model);
}

TEST_EACH(a_hash_grid_is_differentiated_by_its_coordinates, 4)
{
    char net[128];
    snprintf(net, sizeof net, "input %d\nhash_grid 4 3 7 2 1.9\nconcat input\ndense 20 gelu\ndense 2\n",
             _i + 1);
    snn_model *model = parsed(net);
    float *table = random_floats(snn_model_layer_outputs(model, 0), &(struct dice){2});
    float *inputs = random_floats((size_t)50 * (_i + 1), &(struct dice){1});
    ASSERT_OK(snn_model_set_layer(model, 0, table, NULL));
    check_jacobian(model, NULL, inputs, 50);
    free(table);
    free(inputs);
    snn_model_free(model);
}
END_TEST

TEST(the_deepest_network_has_room_for_its_backward_pass)
{
    struct byte_writer text = {0};
    snni_put_format(&text, "input 2\nb0: dense 15\n");
    for (int block = 1; block <= 63; block++)
        snni_put_format(&text, "layer_norm\ndense 15 silu\nb%d: add b%d\n", block, block - 1);
    snni_put_format(&text, "dense 2\n");
    snn_model *model = parsed((const char *)text.bytes);
    check_jacobian(model, NULL, (const float[]){0.5F, -1, 0.25F, 2}, 2);
    snn_model_free(model);
    free(text.bytes);
}

TEST(a_category_and_a_missing_value_have_no_derivative)
{
    snn_model *model = table_model();
    const float rows[] = {NAN, 0, 8, NAN, 1, NAN};
    float jacobian[2][TABLE_COLUMNS] = {{1, 1, 1}, {1, 1, 1}};
    snn_predictor *predictor;
    check_jacobian(model, NULL, rows, 2);
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict_jacobian(predictor, rows, 2, NULL, jacobian[0]));
    ck_assert(jacobian[0][0] == 0 && jacobian[0][1] == 0 && jacobian[0][2] != 0 && jacobian[1][2] == 0);
    snn_predictor_free(predictor);
    snn_model_free(model);
}

TEST(a_row_that_overflows_fails_the_call_and_spares_the_others)
{
    snn_model *model = parsed("input 1\ndense 1\n");
    ASSERT_OK(snn_model_set_layer(model, 0, (const float[]){4}, NULL));
    snn_predictor *predictor;
    float jacobian[2];
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_FAILS(snn_predict_jacobian(predictor, (const float[]){3e38F, 1}, 2, NULL, jacobian),
                 SNN_ERROR_DATA, "overflows");
    ck_assert_float_eq(jacobian[1], 4);
    ASSERT_FAILS(snn_predict_jacobian(predictor, jacobian, 1, NULL, NULL), SNN_ERROR_ARGUMENT, "a place");
    snn_predictor_free(predictor);
    snn_model_free(model);
}

/* The columns are even, skewed, and a category, and the members scale them each in their own way. */
TEST_EACH(a_table_is_differentiated_through_each_members_input_stage, 2)
{
    struct dice dice = {3};
    struct byte_writer text = {0};
    snni_put_format(&text, "even,skewed,town,price\n");
    for (int row = 0; row < 400; row++) {
        const double even = dice_uniform(&dice, 0, 20), skewed = expf(dice_uniform(&dice, 0, 12));
        snni_put_format(&text, "%.3f,%.3f,%c,%.3f\n", even, skewed, 'a' + row % 3,
                        even * log(skewed) + row % 3);
    }
    test_write_text("table.csv", (const char *)text.bytes);
    snn_settings *settings = SETTINGS("device", "cpu", "hidden", "16", "activation", "tanh", "members", "3",
                                      "epochs", "3", "bins", _i ? "6" : "0");
    snn_dataset *data;
    snn_model *model;
    snn_trainer *trainer;
    ASSERT_OK(snn_dataset_load("table.csv", NULL, &data));
    ASSERT_OK(snn_model_create(data, settings, &model));
    ASSERT_OK(snn_trainer_create(model, settings, &trainer));
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    check_jacobian(model, NULL, (const float[]){3.3F, 7.7F, 0, 12.1F, 41.5F, 2, 18.6F, 19.25F, -1}, 3);
    snn_trainer_free(trainer);
    snn_model_free(model);
    snn_dataset_free(data);
    snn_settings_free(settings);
    free(text.bytes);
}
