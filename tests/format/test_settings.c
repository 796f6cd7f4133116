/* The table of settings. */
#include "format/base/numeric.h"
#include "format/model/graph.h"
#include "format/model/settings.h"
#include "tests/support/comma_locale.h"
#include "tests/support/test.h"

static snn_settings *create(void)
{
    snn_settings *settings = NULL;
    ASSERT_OK(snn_settings_create(&settings));
    return settings;
}

static void assert_value(const snn_settings *settings, const char *name, const char *want)
{
    char value[64];
    ASSERT_OK(snn_settings_get(settings, name, value, sizeof value));
    ck_assert_str_eq(value, want);
}

TEST(the_defaults_that_are_listed_are_those_in_force)
{
    const snn_setting_info *info = NULL;
    for (size_t i = 0; (info = snn_setting_at(i)); i++) {
        ck_assert(info->help && *info->help);
        if (info->default_value)
            assert_value(NULL, info->name, info->default_value);
    }
}
END_TEST

TEST(values_reach_their_fields_in_any_locale)
{
    static const char *const cases[][3] = {{"lr", "3e-2", "0.03"},
                                           {"weight_decay", "0.5", "0.5"},
                                           {"loss", "ce", "cross_entropy"},
                                           {"optimizer", "AdamW", "adamw"},
                                           {"seed", "18446744073709551615", "18446744073709551615"},
                                           {"hidden", "320,160", "320x160"},
                                           {"activation", "leaky-relu", "leaky_relu"},
                                           {"device", "cuda:3", "cuda:3"},
                                           {"shuffle", "false", "off"},
                                           {"memory", "4.7MB", "4700000"},
                                           {"memory", "1.5g", "1610612736"},
                                           {"memory", "2 KiB", "2048"},
                                           {"memory", "auto", "auto"},
                                           {"delimiter", "\\t", "\t"},
                                           {"decimal", ",", ","},
                                           {"no-header", NULL, "on"},
                                           {"target", "a", "a"},
                                           {"target", "b,c", "b,c"},
                                           {"strategy", "staged", "staged"},
                                           {"task", "regress", "regress"}};
    test_use_comma_locale();
    snn_settings *settings = create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_OK(snn_settings_set(settings, cases[i][0], cases[i][1]));
        assert_value(settings, cases[i][0], cases[i][2]);
    }
    const struct recipe *recipe = &settings->recipe;
    ck_assert(recipe->lr == 0.03 && recipe->loss == SNN_LOSS_CROSS_ENTROPY && recipe->optimizer == SNN_ADAMW);
    ck_assert(!recipe->shuffle && settings->shape.hidden.count == 2 && settings->shape.hidden.at[1] == 160);
    ck_assert(settings->run.device.kind == DEVICE_CUDA && settings->table.task == SNN_TASK_REGRESS);
    ck_assert(settings->table.header == TOGGLE_OFF && snni_setting_given(settings, "header"));

    snn_settings *copy = NULL;
    ASSERT_OK(snni_settings_copy(settings, &copy));
    snn_settings_free(settings);
    assert_value(copy, "target", "b,c");
    snn_settings_free(copy);
}
END_TEST

TEST(choices_stand_in_the_order_of_their_enumerations)
{
    snn_settings *settings = create();
    for (snn_activation activation = SNN_IDENTITY; (int)activation < ACTIVATIONS; activation++) {
        ASSERT_OK(snn_settings_set(settings, "activation", snni_activation_name(activation)));
        ck_assert_int_eq(settings->shape.activation, activation);
    }
    for (snn_loss loss = SNN_LOSS_AUTO; loss <= SNN_LOSS_SOFT_CROSS_ENTROPY; loss++) {
        ASSERT_OK(snn_settings_set(settings, "loss", snni_loss_type(loss)->name));
        ck_assert_int_eq(settings->recipe.loss, loss);
    }
    snn_settings_free(settings);
}
END_TEST

TEST(a_bad_value_says_what_is_wanted_and_changes_nothing)
{
    static const char *const cases[][3] = {{"lr", "0", "--lr takes a number above 0, not \"0\""},
                                           {"lr", "nan", "above 0"},
                                           {"lr", "0,1", "above 0"},
                                           {"lr", "1e300", "above 0"},
                                           {"lr", NULL, "needs a value"},
                                           {"batch", "-1", "a whole number from 1"},
                                           {"epochs", "1.5", "a whole number"},
                                           {"holdout", "1", "below 1"},
                                           {"dropout", "0.9999999999", "below 1"},
                                           {"optimizer", "rmsprop", "sgd|adam|adamw"},
                                           {"hidden", "64x", "such as 320x160"},
                                           {"hidden", "99999999", "from 1 to"},
                                           {"device", "cuda:", "cuda:N"},
                                           {"delimiter", "ab", "one character"},
                                           {"shuffle", "maybe", "on or off"},
                                           {"memory", "0", "a size such as"},
                                           {"memory", "50%", "a size such as"},
                                           {"memory", "99999999T", "a size such as"},
                                           {"strategy", "a-name-of-many-letters", "at most 15"},
                                           {"epoch", "3", "did you mean \"epochs\""},
                                           {"optimiser", "sgd", "did you mean \"optimizer\""},
                                           {"batch-size", "3", "did you mean \"batch\""},
                                           {"colour", "red", "no setting \"colour\""}};
    snn_settings *settings = create();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_FAILS(snn_settings_set(settings, cases[i][0], cases[i][1]), SNN_ERROR_ARGUMENT, cases[i][2]);
    ck_assert_uint_eq(settings->given, 0);
    ck_assert_ptr_null(snni_recipe_difference(&settings->recipe, &snni_settings_or_defaults(NULL)->recipe));
    snn_settings_free(settings);
}
END_TEST

TEST(only_what_was_given_is_applied_to_a_recipe)
{
    snn_settings *settings = create();
    ASSERT_OK(snn_settings_set(settings, "batch", "64"));
    const struct recipe before = {.batch = 7, .lr = 5};
    struct recipe recipe = before;
    snni_recipe_apply(&recipe, settings);
    ck_assert(recipe.batch == 64 && recipe.lr == 5);
    ck_assert_str_eq(snni_recipe_difference(&before, &recipe), "batch");
    snn_settings_free(settings);
}
END_TEST
