/* snn_evaluate() on networks whose answers are known, against scores worked out on paper. */
#include "tests/train/fixtures.h"

/* A linear model with the columns and classes of `data`, and then these parameters. */
static snn_model *linear(const char *net, const snn_dataset *data, const float *weights, const float *biases)
{
    snn_model *model = parse(net);
    ASSERT_OK(fit_model(model, data, "epochs=1 scale=none", NULL));
    ASSERT_OK(snn_model_set_layer(model, 0, weights, biases));
    return model;
}

/* The logit of "yes" is x. Of the 12 pairs of a yes and a no, 8 are in order and 1 is tied. */
static const char VOTES[] = "x,label\n-3.5,no\n-2,no\n-1,yes\n0.5,no\n1,yes\n3,yes\n3,no\n";

TEST_EACH(two_classes_get_the_same_scores_from_every_form_of_output, 4)
{
    const char *nets[] = {"input 1\ndense 2 softmax\n", "input 1\ndense 2\n", "input 1\ndense 1 sigmoid\n",
                          "input 1\ndense 1\n"};
    snn_dataset *data = table("t.csv", VOTES, "");
    snn_model *model = linear(nets[_i], data, _i < 2 ? (float[]){0, 1} : (float[]){1}, (float[]){0, 0});
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));

    const double margins[] = {3.5, 2, -1, -0.5, 1, 3, -3};
    double loss = 0;
    for (int i = 0; i < 7; i++)
        loss += log1p(exp(-margins[i])) / 7;
    ck_assert_double_eq_tol(scores->loss, loss, 1e-6);
    ck_assert(scores->rows == 7 && scores->classes == 2 && isnan(scores->mse));
    ck_assert_mem_eq(scores->confusion, ((size_t[]){2, 2, 1, 2}), 4 * sizeof(size_t));
    ck_assert_double_eq(scores->accuracy, 4.0 / 7);
    ck_assert_double_eq(scores->baseline_accuracy, 4.0 / 7);
    ck_assert(scores->precision[0] == 2.0 / 3 && scores->precision[1] == 0.5);
    ck_assert(scores->recall[0] == 0.5 && scores->recall[1] == 2.0 / 3);
    ck_assert_double_eq_tol(scores->auc, 8.5 / 12, 1e-12);
    ck_assert_double_eq_tol(scores->average_precision, (1 / 2.0 + 2 / 3.0 + 3 / 5.0) / 3, 1e-12);
    ck_assert_double_eq_tol(scores->confidence[1], 1 / (1 + exp(-2.0)), 1e-6);
    ck_assert_uint_eq(scores->worst_count, 3);
    ck_assert_mem_eq(scores->worst, ((size_t[]){6, 2, 3}), 3 * sizeof(size_t));
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(classes_are_bound_by_name_and_a_new_one_is_wrong)
{
    snn_dataset *data = table("t.csv", VOTES, "");
    snn_dataset *other = table("u.csv", "x,label\n2.5,yes\n1e4,yes\n-1e4,yes\n1.5,maybe\n", "");
    snn_model *model = linear("input 1\ndense 2 softmax\n", data, (float[]){0, 1}, (float[]){0, 0});
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, other, NULL, &scores));
    ck_assert(scores->accuracy == 0.5 && scores->unknown_rows == 1 && scores->actual[3] == -1);
    ck_assert(scores->precision[1] == 2.0 / 3 && isnan(scores->recall[0]) && isnan(scores->auc));
    ck_assert_double_eq_tol(scores->loss, (1e4 + log1p(exp(-2.5))) / 3, 0.01);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
    snn_dataset_free(other);
}
END_TEST

/* The targets have a mean of 20, and the errors are 1, -2, 0 and 5. */
TEST(a_regression_is_scored_in_its_own_units_beside_the_mean)
{
    snn_dataset *data = NULL;
    ASSERT_OK(snn_dataset_from_targets((float[]){11, 8, 30, 35}, 4, 1, (float[]){10, 10, 30, 30}, 1, &data));
    snn_model *model = linear("input 1\ndense 1\n", data, (float[]){1}, (float[]){0});
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    ck_assert(scores->mse == 7.5 && scores->rmse == sqrt(7.5) && scores->mae == 2 && isnan(scores->accuracy));
    ck_assert(scores->baseline_rmse == 10 && scores->baseline_mae == 10);
    ck_assert_double_eq_tol(scores->r2, 0.925, 1e-12);
    ck_assert(scores->worst[0] == 3 && scores->worst[1] == 1 && scores->worst[2] == 0);
    snn_scores_free(scores);

    ASSERT_OK(snn_evaluate_rows(model, data, (size_t[]){3, 0}, 2, NULL, &scores));
    ck_assert(scores->rows == 2 && scores->mse == 13 && scores->predicted[0] == 35 &&
              scores->actual[1] == 10);
    snn_scores_free(scores);
    ASSERT_FAILS(snn_evaluate_rows(model, data, (size_t[]){4}, 1, NULL, &scores), SNN_ERROR_ARGUMENT,
                 "row 4");
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST

TEST(a_model_that_has_met_no_data_takes_raw_values_and_numbered_classes)
{
    snn_model *model = parse("input 1\ndense 3 softmax\n");
    ASSERT_OK(snn_model_set_layer(model, 0, (float[]){-1, 0, 1}, (float[]){0, 50, 0}));
    snn_dataset *data = table("t.csv", "x,label\n10.5,1\n20.5,1\n60.5,2\n40.5,2\n", "task=classify");
    snn_scores *scores = NULL;
    ASSERT_OK(snn_evaluate(model, data, NULL, &scores));
    ck_assert(scores->accuracy == 0.75 && scores->classes == 3 && scores->confusion[2 * 3 + 1] == 1);
    ck_assert_int_eq(snn_model_task(model), SNN_TASK_NONE);
    snn_scores_free(scores);
    snn_model_free(model);
    snn_dataset_free(data);
}
END_TEST
