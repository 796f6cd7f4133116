/* Hash grids, as a program trains and uses them. tests/backends holds their arithmetic to the reference. */
#include "tests/train/fixtures.h"

#define GRID "input 2\nhash_grid 6 2 9 4 1.6\ndense 16 relu\ndense 1\nlr 0.02\nepsilon 1e-15\nbatch 128\n"

enum { SIDE = 40, ROWS = SIDE * SIDE };

/* A chessboard of 10 squares a side, which so small a network cannot learn without the grid. Its coordinates
 * lie far from 0 to 1. */
static snn_dataset *chessboard(float *points, float *colours)
{
    for (size_t row = 0; row < ROWS; row++) {
        const size_t x = row % SIDE, y = row / SIDE;
        points[2 * row] = 5000 + (float)x;
        points[2 * row + 1] = -3 * (float)y;
        colours[row] = (float)((x / 4 + y / 4) % 2) * 10;
    }
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_targets(points, ROWS, 2, colours, 1, &data));
    return data;
}

static snn_status predict(const snn_model *model, const float *points, size_t rows, float *answers)
{
    snn_predictor *predictor = NULL;
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    const snn_status status = snn_predict(predictor, points, rows, answers);
    snn_predictor_free(predictor);
    return status;
}

TEST_EACH(coordinates_are_scaled_by_their_range_and_fine_detail_is_learnt, 2)
{
    static float points[2 * ROWS], colours[ROWS], answers[ROWS];
    snn_dataset *data = chessboard(points, colours);
    snn_model *model = parse(GRID);
    ASSERT_OK(fit_model(model, data, _i ? "epochs=40 scale=standard" : "epochs=40", NULL));
    ASSERT_OK(predict(model, points, ROWS, answers));
    for (size_t row = 0; row < ROWS; row++)
        ck_assert_float_eq_tol(answers[row], colours[row], 2);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(threads_and_an_interruption_change_no_bit)
{
    static float points[2 * ROWS], colours[ROWS];
    snn_dataset *data = chessboard(points, colours);
    snn_model *model = parse(GRID "epochs 6\naverage 0.9\nclip-norm 0.5\n");
    ASSERT_OK(snn_model_save(model, "whole.snn"));
    ASSERT_OK(snn_model_save(model, "cut.snn"));
    ASSERT_OK(fit_file("whole.snn", data, "threads=1", NULL));
    ASSERT_OK(
        fit_file("cut.snn", data, "threads=3 strategy=cpu variant=2", &(struct watch){.stop_after = 2}));
    ASSERT_OK(fit_file("cut.snn", data, "threads=2 strategy=cpu variant=2", NULL));
    ck_assert(same_bytes("whole.snn", "cut.snn"));
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

/* With a resolution of 5, a coordinate x lies at 4 x + 0.5, among 6 vertices. */
TEST(a_step_leaves_entries_without_a_gradient_alone)
{
    snn_model *model =
        parse("input 1\nhash_grid 1 1 8 5\ndense 1\noptimizer adamw\nweight-decay 0.5\nlr 0.1\n");
    snn_trainer *trainer = trainer_of(model, "");
    float before[6], after[6];
    ck_assert_uint_eq(snn_model_layer_inputs(model, 0) * snn_model_layer_outputs(model, 0), 6);
    ASSERT_OK(snn_trainer_step(trainer, &(float){0}, &(float){1}, 1, NULL));
    ASSERT_OK(snn_model_get_layer(model, 0, before, NULL));
    ASSERT_OK(snn_trainer_step(trainer, &(float){0.75F}, &(float){1}, 1, NULL));
    ASSERT_OK(snn_model_get_layer(model, 0, after, NULL));
    for (size_t i = 0; i < 6; i++)
        ck_assert_int_eq(after[i] != before[i], i == 3 || i == 4);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(a_point_outside_counts_as_the_nearest_inside_and_nan_is_an_error)
{
    snn_model *model = parse(GRID);
    const float outside[] = {-3e38F, 0.3F, 7, 3e38F}, nearest[] = {0, 0.3F, 1, 1}, unknown[] = {0.5F, NAN};
    float got[2], want[2];
    ASSERT_OK(predict(model, outside, 2, got));
    ASSERT_OK(predict(model, nearest, 2, want));
    ck_assert(got[0] == want[0] && got[1] == want[1] && got[0] != got[1]);
    ck_assert_int_eq(predict(model, unknown, 1, got), SNN_ERROR_DATA);

    snn_trainer *trainer = trainer_of(model, "");
    ck_assert_int_ne(snn_trainer_step(trainer, unknown, want, 1, NULL), SNN_OK);
    snn_trainer_free(trainer);
    snn_model_free(model);
}
END_TEST

TEST(a_column_of_categories_is_no_coordinate)
{
    snn_dataset *data = shops(200, 7);
    snn_model *model = parse("input auto\nhash_grid 4 2 8 4\ndense auto\n");
    ck_assert_int_ne(fit_model(model, data, "", NULL), SNN_OK);
    ck_assert_ptr_nonnull(strstr(snn_last_error(), "hash_grid takes 1 to 4 inputs, not 14"));
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST
