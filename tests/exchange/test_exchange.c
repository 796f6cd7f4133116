/* Round trips and damaged files, without Python, so that they run under the sanitizers. */
#include <stdlib.h>

#include <jansson.h>

#include "tests/support/comma_locale.h"
#include "tests/support/test.h"

static const char layers[] = "input 3\n"
                             "h2: dense 4 gelu\n"
                             "layer_norm 0.001\n"
                             "dense 4 no_bias gelu_tanh\n"
                             "dropout 0.25\n"
                             "add h2\n"
                             "dense 3 silu\n"
                             "leaky_relu 0.2\n"
                             "dense 2 softmax\n";

static const struct {
    const char *path;
    snn_status (*export)(const snn_model *model, const char *path, const snn_settings *settings);
} formats[] = {{"m.onnx", snn_export_onnx}, {"m.safetensors", snn_export_safetensors}};

static snn_model *exported(int format)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse(layers, &model));
    ASSERT_OK(formats[format].export(model, formats[format].path, NULL));
    return model;
}

TEST_EACH(a_model_comes_back_with_its_layers_and_weights_in_any_locale, 2)
{
    test_use_comma_locale();
    snn_model *model = exported(_i), *back = NULL;
    ASSERT_OK(snn_import(formats[_i].path, NULL, &back));
    char text[1024];
    snn_model_describe(back, text, sizeof text);
    ck_assert_msg(!strncmp(text, layers, strlen(layers)), "%s", text);
    ck_assert_msg(strstr(text, "loss cross_entropy\noptimizer adam\nlr 0.0001\n"), "%s", text);
    ck_assert_uint_eq(snn_model_weights_crc32(back), snn_model_weights_crc32(model));
    ck_assert(snn_model_trained(back));
    snn_model_free(model);
    snn_model_free(back);
}
END_TEST

TEST_EACH(every_cut_is_refused, 2)
{
    snn_model_free(exported(_i));
    size_t size = 0;
    char *bytes = test_read_file(formats[_i].path, &size);
    for (size_t cut = 0; cut < size; cut++) {
        snn_model *model = NULL;
        test_write_file("cut", bytes, cut);
        ASSERT_FAILS(snn_import("cut", NULL, &model), SNN_ERROR_FORMAT, "cannot import cut: ");
        ck_assert_ptr_null(model);
    }
    free(bytes);
}
END_TEST

/* Neither format has a checksum, so a change may well give another network. It must be a sound one. */
TEST_EACH(a_changed_byte_is_refused_or_gives_a_model_that_saves_and_loads, 2)
{
    snn_model_free(exported(_i));
    size_t size = 0, refused = 0;
    uint8_t *bytes = (uint8_t *)test_read_file(formats[_i].path, &size);
    for (size_t at = 0; at < size; at++) {
        snn_model *model = NULL, *loaded = NULL;
        bytes[at] ^= 1 << at % 7;
        test_write_file("changed", bytes, size);
        bytes[at] ^= 1 << at % 7;
        refused += snn_import("changed", NULL, &model) != SNN_OK;
        if (model && at % 16 == 0) {
            ASSERT_OK(snn_model_save(model, "changed.snn"));
            ASSERT_OK(snn_model_load("changed.snn", &loaded));
        }
        snn_model_free(model);
        snn_model_free(loaded);
    }
    ck_assert_uint_gt(refused, size / 4);
    free(bytes);
}
END_TEST

TEST(other_kinds_of_file_are_named)
{
    static const char *const cases[][2] = {{"PK\3\4data.pkl", "zip archive"},
                                           {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
                                           {"a,b\n1,2\n", "neither ONNX nor safetensors"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        snn_model *model = NULL;
        test_write_text("model.onnx", cases[i][0]);
        ASSERT_FAILS(snn_import("model.onnx", NULL, &model), SNN_ERROR_FORMAT, cases[i][1]);
    }
}
END_TEST

TEST_EACH(a_model_without_weights_is_not_exported, 2)
{
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse("input auto\ndense 2", &model));
    ASSERT_FAILS(formats[_i].export(model, formats[_i].path, NULL), SNN_ERROR_MISMATCH, "no weights yet");
    snn_model_free(model);
}
END_TEST

TEST_EACH(a_setting_that_would_change_the_imported_network_is_refused, 2)
{
    static const char *const cases[][2] = {{"hidden", "8"}, {"dropout", "0.1"}, {"scale", "standard"}};
    snn_model_free(exported(_i));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        snn_model *model = NULL;
        snn_settings *settings = NULL;
        ASSERT_OK(snn_settings_create(&settings));
        ASSERT_OK(snn_settings_set(settings, cases[i][0], cases[i][1]));
        ASSERT_FAILS(snn_import(formats[_i].path, settings, &model), SNN_ERROR_ARGUMENT, cases[i][0]);
        snn_settings_free(settings);
    }
}
END_TEST

TEST(other_flags_replace_an_import_but_not_other_weights)
{
    snn_model *source = exported(0), *plain = NULL, *classifier = NULL;
    snn_settings *settings = NULL;
    bool written = false;
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, "task", "classify"));
    ASSERT_OK(snn_import(formats[0].path, NULL, &plain));
    ASSERT_OK(snn_import(formats[0].path, settings, &classifier));
    ASSERT_OK(snn_model_install(plain, "m.snn", false, NULL));
    ASSERT_OK(snn_model_install(classifier, "m.snn", false, &written));
    ck_assert(written);

    const float zeros[64] = {0};
    ASSERT_OK(snn_model_set_layer(classifier, 0, zeros, NULL));
    ASSERT_OK(snn_model_save(classifier, "m.snn"));
    ASSERT_FAILS(snn_model_install(plain, "m.snn", false, NULL), SNN_ERROR_MISMATCH, "--force");
    snn_settings_free(settings);
    snn_model_free(classifier);
    snn_model_free(plain);
    snn_model_free(source);
}
END_TEST

static void train_on(snn_model *model, const char *table)
{
    snn_dataset *data = NULL;
    snn_trainer *trainer = NULL;
    test_write_text("t.csv", table);
    ASSERT_OK(snn_dataset_load("t.csv", NULL, &data));
    ASSERT_OK(snn_trainer_create(model, NULL, &trainer));
    ASSERT_OK(snn_trainer_fit(trainer, data, NULL, NULL, NULL));
    snn_trainer_free(trainer);
    snn_dataset_free(data);
}

TEST(arrays_keep_the_models_order_whatever_its_training_table_had)
{
    const float inputs[] = {50, 3}, rent = 1;
    double bound[2];
    snn_model *model = NULL, *tuned = NULL;
    snn_dataset *arrays = NULL;
    ASSERT_OK(snn_model_parse("input 2\ndense 1\nepochs 1", &model));
    train_on(model, "area,age,rent\n50.5,3.5,1.5\n70.5,9.5,2.25\n60.5,1.5,2.5\n");
    ASSERT_OK(snn_export_onnx(model, "m.onnx", NULL));
    ASSERT_OK(snn_import("m.onnx", NULL, &tuned));
    train_on(tuned, "age,area,rent\n3.5,50.5,1.5\n9.5,70.5,2.25\n1.5,60.5,2.5\n");

    ck_assert_str_eq(snn_model_input_name(tuned, 0), "area");
    ASSERT_OK(snn_dataset_from_targets(inputs, 1, 2, &rent, 1, &arrays));
    ASSERT_OK(snn_dataset_read(arrays, tuned, 0, 1, bound, NULL));
    ck_assert(bound[0] == 50 && bound[1] == 3);
    snn_dataset_free(arrays);
    snn_model_free(tuned);
    snn_model_free(model);
}
END_TEST

static long blocks_held;

static void *allocate_counted(size_t size)
{
    blocks_held++;
    return malloc(size);
}

static void free_counted(void *block)
{
    blocks_held -= block != NULL;
    free(block);
}

TEST_EACH(the_programs_own_allocator_for_jansson_gets_all_of_its_blocks_back, 2)
{
    json_set_alloc_funcs(allocate_counted, free_counted);
    snn_model *model = exported(_i), *back = NULL;
    ASSERT_OK(snn_import(formats[_i].path, NULL, &back));
    ck_assert_int_eq(blocks_held, 0);
    snn_model_free(back);
    snn_model_free(model);
}
END_TEST
