/* .net text, and the weights that a new model starts from. */
#include <stdlib.h>

#include "format/base/bytes.h"
#include "format/base/numeric.h"
#include "format/model/model.h"
#include "tests/support/test.h"

static snn_model *parse(const char *text)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse(text, &model));
    return model;
}

static void assert_described(const char *text, const char *start)
{
    snn_model *model = parse(text);
    char described[1024];
    ck_assert_uint_eq(snn_model_describe(model, described, sizeof described),
                      snn_model_describe(model, NULL, 0));
    ck_assert_msg(!strncmp(described, start, strlen(start)), "%s", described);
    snn_model_free(model);
}

TEST(a_good_text_leaves_the_last_error)
{
    snn_model *model = NULL;
    ck_assert_int_ne(snn_model_parse("input many\n", &model), SNN_OK);
    snn_model_free(parse("input 4\ndense 8 relu\ndense 1\nbatch 32\n"));
    ck_assert_ptr_nonnull(strstr(snn_last_error(), "many"));
}
END_TEST

TEST(the_shipped_networks_are_as_stated)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_compile(SOURCE_DIR "/models/mnist.net", &model));
    ck_assert_uint_eq(snn_model_parameters(model), 785 * 320 + 321 * 160 + 161 * 10);
    const struct recipe *recipe = &model->member.recipe;
    ck_assert(recipe->optimizer == SNN_SGD && recipe->lr == 0.03 && recipe->batch == 64 &&
              recipe->epochs == 30);
    ck_assert(recipe->shuffle && recipe->holdout == 0 && recipe->patience == 0 && recipe->momentum == 0);
    snn_model_free(model);
    ASSERT_OK(snn_model_compile(SOURCE_DIR "/models/shallow.net", &model));
    ck_assert(snn_model_inputs(model) == 32 && snn_model_outputs(model) == 1);
    ck_assert(model->member.recipe.scale == SCALE_NONE && !snn_model_trained(model));
    snn_model_free(model);
}
END_TEST

TEST(every_kind_of_layer_is_described_as_it_was_written)
{
    static const char text[] = "input 4\n"
                               "h2: dense 8 leaky_relu 0.2\n"
                               "layer_norm 0.001 no_bias\n"
                               "rms_norm 0.01\n"
                               "gelu\n"
                               "dropout 0.1\n"
                               "h7: add h2\n"
                               "dense 8 no_bias elu from input\n"
                               "add h7\n"
                               "dense 3 log_softmax\n"
                               "loss huber\n";
    assert_described(text, text);
    assert_described("input auto\nhash_grid 16 2 15 16 1.5 frozen\ndense 3",
                     "input auto\nhash_grid 16 2 15 16 1.5 frozen\ndense 3\n");
    assert_described("input auto\nfourier 8 4\ndense 3", "input auto\nfourier 8\ndense 3\n");
}
END_TEST

TEST(names_and_frozen_layers_survive_the_model_file)
{
    static const char text[] = "input 2\n"
                               "f: fourier 2 0.5\n"
                               "hidden: dense 8 no_bias relu frozen\n"
                               "gr\xc3\xbcn: dense 8 from f\n"
                               "h1: add hidden gr\xc3\xbcn tanh\n"
                               "rms_norm frozen\n";
    snn_model *model = parse(text), *loaded = NULL;
    ASSERT_OK(snn_model_save(model, "named.snn"));
    ASSERT_OK(snn_model_load("named.snn", &loaded));
    char described[1024];
    snn_model_describe(loaded, described, sizeof described);
    ck_assert_msg(!strncmp(described, text, strlen(text)), "%s", described);
    uint32_t node = 0;
    ASSERT_OK(snni_layer_find(loaded, "hidden", &node));
    ck_assert(node == 3 && loaded->member.graph.nodes[2].frozen && !loaded->member.graph.nodes[4].frozen);
    ASSERT_OK(snni_layer_find(loaded, "h2", &node));
    ck_assert_uint_eq(node, 2);
    ASSERT_FAILS(snni_layer_find(loaded, "h3", &node), SNN_ERROR_ARGUMENT, "no layer is named \"h3\"");
    snn_model_free(model);
    snn_model_free(loaded);
}
END_TEST

TEST(the_ways_people_write_it_mean_the_same)
{
    static const char *const texts[] = {
        "\xef\xbb\xbfinput 2\r\ndense 2 relu\r\nadd input\r\nloss mse",
        "# caf\xc3\xa9\rINPUT\t2 # two\r\rDense 2\rReLU\radd input\r--loss=mse\r",
        "loss: mse\nx: input 2\ndense 2 relu\nadd x identity\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_described(texts[i], "input 2\ndense 2 relu\nadd input\nloss mse\n");
}
END_TEST

TEST(errors_name_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "needs an input line"},
        {"dense 3", "line 1: the layers start with \"input N\""},
        {"input 3\r\n\r\ndesne 4",
         "line 3: \"desne\" is neither a layer nor a setting: did you mean \"dense\"?"},
        {"input 3\ndense 4 rleu", "line 2: \"rleu\" makes no sense here: did you mean \"relu\"?"},
        {"input 3\ndense 4 relu 2", "\"2\" makes no sense here"},
        {"input 3\nrelu frozen", "\"frozen\" makes no sense here"},
        {"input 3\ndense 0", "line 2: dense takes a width"},
        {"input 3\ndense", "line 2: dense takes a width"},
        {"input 3\ninput 3", "line 2: a network has one input"},
        {"input 3\ndense auto\ndense 2", "line 3: only the last dense layer"},
        {"input 3\ndropout", "line 2: dropout takes"},
        {"input 3\ndropout 1", "line 2: dropout takes"},
        {"input 3\nhash_grid 16 2 15", "line 2: hash_grid takes 1 to 32 levels"},
        {"input 3\nhash_grid 16 2 25 16", "log2 of a level's entries from 1 to 24"},
        {"input 3\nhash_grid 16 2 15 16 0.5", "a growth from 1 to 4"},
        {"input 3\nhash_grid 32 2 15 16 2", "a resolution past the limit of 4194304"},
        {"input 5\nhash_grid 16 2 15 16 1.5", "hash_grid takes 1 to 4 inputs, not 5"},
        {"input 3\ndense 3\nhash_grid 16 2 15 16", "line 3: hash_grid can only take the input itself"},
        {"input 3\nfourier", "line 2: fourier takes 1 to 24 octaves"},
        {"input 3\nfourier 264", "line 2: fourier takes 1 to 24 octaves"},
        {"input 3\nfourier 8 0", "a longest period above 0"},
        {"input 3\ndense 3\nfourier 8", "line 3: fourier can only come first"},
        {"input 3\nfourier 1\ndense 3\nadd input", "line 4: after fourier, no layer can take the input"},
        {"input 3\ndense auto\nconcat input", "line 3: the data cannot say how wide each head is"},
        {"input 3\nsin 0", "line 2: sin takes a frequency above 0"},
        {"input 3\nrms_norm 0", "line 2: rms_norm takes"},
        {"input 3\nlayer_norm 0", "line 2: layer_norm takes"},
        {"input 3\ndense 4\nadd input", "line 3: add needs two layers of one width, and has 4 and 3"},
        {"input 3\ndense 3\nadd skip", "line 3: no earlier layer is named \"skip\""},
        {"input 3\na: dense 3\na: dense 3", "line 3: two layers are named"},
        {"input 3\ndense 3\ndense 3 from input", "line 2: this layer feeds no later one"},
        {"input 3\ndense 3\nlr fast", "line 3: lr takes a number above 0"},
        {"input 3\ndense 3\nlr 1 2", "line 3: lr takes one value"},
        {"input 3\ndense 3\ndevice cpu", "line 3: device is not part of a recipe"},
        {"input 3\x01", "not the plain text"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snn_model *model = NULL;
        ASSERT_FAILS(snn_model_parse(cases[i][0], &model), SNN_ERROR_FORMAT, cases[i][1]);
        ck_assert_ptr_null(model);
    }
    snn_model *model = NULL;
    test_write_text("x.net", "input 3\nconv 4\n");
    ASSERT_FAILS(snn_model_compile("x.net", &model), SNN_ERROR_FORMAT, "x.net, line 2: \"conv\"");
}
END_TEST

TEST(dropout_among_the_settings_is_not_taken_for_the_last_layer)
{
    snn_model *model = NULL;
    ASSERT_FAILS(snn_model_parse("input 3\ndense 4 relu\ndense 1\nlr 0.1\ndropout 0.2", &model),
                 SNN_ERROR_FORMAT, "ends in dropout");
}
END_TEST

TEST(layers_beside_a_sine_start_as_sirens_do)
{
    static float weights[100 * 100];
    snn_model *model = parse("input 2\ndense 100 sin 30\ndense 100 sin 30\ndense 3");
    const double bounds[] = {1.0 / 2, sqrt(6.0 / 100) / 30, sqrt(6.0 / 100) / 30};
    for (size_t layer = 0; layer < COUNT_OF(bounds); layer++) {
        ASSERT_OK(snn_model_get_layer(model, layer, weights, NULL));
        float largest = 0;
        for (size_t i = 0; i < snn_model_layer_inputs(model, layer) * snn_model_layer_outputs(model, layer);
             i++)
            largest = fmaxf(largest, fabsf(weights[i]));
        ck_assert_double_eq_tol(largest / bounds[layer], 0.98, 0.0201);
    }
    snn_model_free(model);
}
END_TEST

TEST(heads_keep_their_widths_when_the_data_sets_the_inputs)
{
    static const char text[] =
        "input auto\npolicy: dense 3 softmax\nvalue: dense 1 from input\nconcat policy value\n";
    assert_described(text, text);
    snn_model *model = parse(text);
    ASSERT_OK(snni_model_initialise(model, 5, 4));
    ck_assert(snn_model_outputs(model) == 4 && snn_model_parameters(model) == (size_t)6 * 4);
    ASSERT_FAILS(snni_model_initialise(model, 5, 2), SNN_ERROR_MISMATCH, "cannot have 2 outputs");
    snn_model_free(model);
}
END_TEST

TEST(open_widths_wait_for_data)
{
    snn_model *model = parse("input auto\ndropout 0.5\ndense 3\nadd input\ndense auto softmax");
    ck_assert(!snn_model_inputs(model) && !snn_model_outputs(model) && !snn_model_parameters(model));
    ASSERT_FAILS(snn_model_get_layer(model, 0, NULL, NULL), SNN_ERROR_MISMATCH, "no weights yet");
    ASSERT_FAILS(snni_model_initialise(model, 4, 2), SNN_ERROR_MISMATCH, "has 3 and 4");
    ck_assert_uint_eq(snn_model_inputs(model), 0);
    ASSERT_OK(snni_model_initialise(model, 3, 2));
    ck_assert(snn_model_outputs(model) == 2 && snn_model_parameters(model) == 12 + 8);
    snn_model_free(model);
}
END_TEST

TEST(first_weights_have_the_variance_of_glorot)
{
    static float weights[300 * 200];
    float biases[300];
    snn_model *model = parse("input 200\ndense 300\nlayer_norm\nrelu\ndense 100 tanh\ndense 200 relu");
    const double variances[] = {2.0 / 500, 1, 2.0 / 400, 2.0 / 300};
    for (size_t layer = 0; layer < snn_model_layers(model); layer++) {
        ASSERT_OK(snn_model_get_layer(model, layer, weights, biases));
        const bool norm = !strcmp(snn_model_layer_kind(model, layer), "layer_norm");
        const size_t count =
            snn_model_layer_outputs(model, layer) * (norm ? 1 : snn_model_layer_inputs(model, layer));
        double sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            sum += weights[i];
            squares += (double)weights[i] * weights[i];
        }
        ck_assert_double_eq_tol(sum / count, norm, 0.003);
        ck_assert_double_eq_tol(squares / count / variances[layer], 1, 0.03);
        ck_assert(biases[0] == 0 && biases[99] == 0);
    }
    snn_model_free(model);
}
END_TEST

TEST(the_seed_alone_decides_the_first_weights)
{
    snn_model *models[] = {parse("input 5\ndense 7 relu\ndense 2"),
                           parse("input 5\ndense 7 relu\ndropout 0.5\ndense 2"),
                           parse("input 5\ndense 7 relu\ndense 2\nseed 2")};
    ck_assert_uint_eq(snn_model_weights_crc32(models[0]), snn_model_weights_crc32(models[1]));
    ck_assert_uint_ne(snn_model_weights_crc32(models[0]), snn_model_weights_crc32(models[2]));
    for (size_t i = 0; i < COUNT_OF(models); i++)
        snn_model_free(models[i]);
}
END_TEST
