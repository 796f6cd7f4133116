/* The export in integers: compiled for the host under the sanitizers, and run on two simulated chips. */
#include <math.h>

#include "format/model/stage.h"
#include "tests/predict/models.h"
#include "tests/tools/shell.h"

#define HERE SOURCE_DIR "/tests/chips/"
#define STRICT " -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror "

static void require(const char *programs)
{
    if (attempt("for program in %s; do command -v $program || exit 1; done", programs).status != 0)
        test_skip(programs);
}

/* The answers of model.c to raw rows, to be freed. See host.c.in for the files that it leaves. */
static double *host_answers(const double *inputs, size_t values)
{
    test_write_file("in", inputs, values * sizeof *inputs);
    run(C_COMPILER " -std=c99 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -I." STRICT
                   "model.c -x c '" HERE "host.c.in' -lm -o host && ./host");
    return (void *)test_read_file("out", NULL);
}

/* Links no library but the compiler's own. Returns the bytes of flash. */
static size_t check_on_cortex_m0(void)
{
    require("arm-none-eabi-gcc qemu-system-arm");
    run("arm-none-eabi-gcc -mcpu=cortex-m0 -Os -c" STRICT
        "model.c && arm-none-eabi-gcc -mcpu=cortex-m0 -Os -I. "
        "-nostdlib -T '" HERE "cortex_m0.ld' model.o -x c '" HERE "cortex_m0.c.in' -lgcc -o m0.elf");
    run("arm-none-eabi-nm m0.elf > symbols && grep predict_int symbols && "
        "! grep -E '__aeabi_(c?[fd][a-z0-9]+|u?[il]2[fd])$|[sd]f[0-9]?$|[sd]f[sd]i$' symbols >&2");
    run("qemu-system-arm -M microbit -nographic -semihosting -kernel m0.elf && cmp chip answers >&2");
    return strtoul(run("arm-none-eabi-objcopy -O binary m0.elf m0.bin && wc -c < m0.bin").out, NULL, 10);
}

static void check_on_avr(void)
{
    require("avr-gcc simavr");
    run("avr-gcc -mmcu=atmega1284p -std=c99 -Os -c" STRICT "model.c && "
        "avr-gcc -mmcu=atmega1284p -Os -I. model.o -x c '" HERE "avr.c.in' -o avr.elf");
    ASSERT_HAS(run("simavr -m atmega1284p -f 16000000 avr.elf 2>&1").out, "the same answers");
}

static snn_status export_integers(const snn_model *model, const snn_dataset *data, const char *bits,
                                  snn_export_loss **loss)
{
    snn_settings *settings;
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, "integer", NULL));
    ASSERT_OK(snn_settings_set(settings, "bits", bits));
    const snn_status status = snn_export_c_with_data(model, "model.c", data, settings, loss);
    snn_settings_free(settings);
    return status;
}

/* Exports the model and runs that on all the data. Each output must be the library's to within `share` of the
 * largest, and the export must know its largest difference to the last digit. */
static void check_export(const snn_model *model, const snn_dataset *data, const char *bits, double share)
{
    const size_t rows = snn_dataset_rows(data), count = rows * snn_model_outputs(model);
    double *inputs = reference_allocate(rows * snn_model_inputs(model), sizeof *inputs);
    double *want = reference_allocate(count, sizeof *want);
    snn_predictor *predictor;
    snn_export_loss *loss;
    ASSERT_OK(snn_dataset_read(data, model, 0, rows, inputs, NULL));
    ASSERT_OK(snn_predictor_create(model, NULL, &predictor));
    ASSERT_OK(snn_predict_f64(predictor, inputs, rows, want));
    ASSERT_OK(export_integers(model, data, bits, &loss));

    double *got = host_answers(inputs, rows * snn_model_inputs(model)), largest = 0, difference = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(want[i]));
        difference = fmax(difference, fabs(got[i] - want[i]));
    }
    ck_assert_double_le(difference, share * largest);
    ck_assert_double_eq_tol(loss->largest_difference, difference, 1e-6 * largest);
    snn_export_loss_free(loss);
    snn_predictor_free(predictor);
    free(got);
    free(want);
    free(inputs);
}

/* ---- Networks ---- */

/* On rows from -reach to reach. */
static void check_network(const char *text, size_t rows, float reach, const char *bits, double share)
{
    snn_model *model = parsed(text);
    snn_dataset *data;
    float *inputs = random_floats(rows * snn_model_inputs(model), &(struct dice){3});
    for (size_t i = 0; i < rows * snn_model_inputs(model); i++)
        inputs[i] *= reach;
    ASSERT_OK(snn_dataset_from_inputs(inputs, rows, snn_model_inputs(model), &data));
    check_export(model, data, bits, share);
    snn_dataset_free(data);
    snn_model_free(model);
    free(inputs);
}

/* Without dense layers no weight is rounded to 8 bits, so the bound is tight. */
static const char *const weightless[] = {
    "a: relu\nleaky_relu 0.2 from input\nb: concat a\nelu from input\nconcat b",
    "a: gelu\ngelu_tanh from input\nb: concat a\nsilu from input\nconcat b",
    "a: softplus\nclamp 2 from input\nconcat a",
    "a: tanh\nsigmoid from input\nb: concat a\nsin 2 from input\nc: concat b\nsoftmax from input\nconcat c",
    "a: layer_norm\nrms_norm from input\nb: concat a\nlog_softmax from input\nadd input\nconcat b",
    "exp",
    "dropout 0.5",
};

TEST_EACH(each_layer_follows_the_library_in_16_bits, COUNT_OF(weightless))
{
    char text[256];
    snprintf(text, sizeof text, "input 9\n%s\n", weightless[_i]);
    check_network(text, 200, 4, "8", 0.002);
}

static const char every_routine[] =
    "input 7\na: dense 9 relu\ndense 9 no_bias gelu\nb: add a\nlayer_norm\n"
    "dense 12 elu\nrms_norm\nconcat b\ndense 6\nlog_softmax\ndense 3 softmax\n";

TEST_EACH(a_deep_network_gives_the_same_bits_on_both_chips, 2)
{
    check_network(every_routine, 100, 1, _i ? "16" : "8", _i ? 0.002 : 0.02);
    check_on_cortex_m0();
    check_on_avr();
}

TEST(a_sum_that_passes_32_bits_is_right_where_an_int_has_16)
{
    enum { WIDTH = 600 };
    static float ones[2 * WIDTH], weights[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        ones[i] = weights[i] = 1;
    snn_model *model = parsed("input 600\ndense 1 no_bias\n");
    snn_dataset *data;
    ASSERT_OK(snn_model_set_layer(model, 0, weights, NULL));
    ASSERT_OK(snn_dataset_from_inputs(ones, 2, WIDTH, &data));
    check_export(model, data, "8", 0.0005);
    snn_dataset_free(data);
    snn_model_free(model);
    check_on_avr();
}

TEST(unscaled_columns_of_any_size_keep_their_weights)
{
    static const float weights[] = {1e6F, 1e-12F, 0.1F}, sizes[] = {1e-6F, 1e12F, 10},
                       centres[] = {0, 0, 2000};
    snn_model *model = parsed("input 3\ndense 1\n");
    snn_dataset *data;
    float *inputs = random_floats(300, &(struct dice){3});
    for (size_t i = 0; i < 300; i++)
        inputs[i] = centres[i % 3] + sizes[i % 3] * inputs[i];
    ASSERT_OK(snn_model_set_layer(model, 0, weights, &(float){-200}));
    ASSERT_OK(snn_dataset_from_inputs(inputs, 100, 3, &data));
    check_export(model, data, "8", 0.005);
    snn_dataset_free(data);
    snn_model_free(model);
    free(inputs);
}

/* ---- Tables ---- */

/* Its columns call for every operation of an input stage. */
static void write_shop(size_t rows)
{
    FILE *file = fopen("shop.csv", "w");
    struct dice dice = {5};
    fprintf(file, "age */,income,colour,town,when,height,price\n");
    for (size_t row = 0; row < rows; row++) {
        const int age = (int)dice_uniform(&dice, 18, 80), colour = (int)dice_uniform(&dice, 0, 3);
        const int town = (int)dice_uniform(&dice, 0, 40), month = (int)dice_uniform(&dice, 0, 24);
        const int day = (int)dice_uniform(&dice, 1, 29), hour = row % 3 ? (int)dice_uniform(&dice, 0, 24) : 0;
        const double decades = dice_uniform(&dice, 0, 6), height = dice_uniform(&dice, 1.5, 2);
        fprintf(file, row % 10 ? "%d," : ",", age);
        fprintf(file, "%.2f,%c,town%d,%d-%02d-%02dT%02d:00,%.2f,%.1f\n", pow(10, decades), "rgb"[colour],
                town, 2020 + month / 12, 1 + month % 12, day, hour, row == 7 ? 1e20 : height,
                1000 + 3 * age + 20 * decades + 50 * colour + 30 * (town * 7 % 5) * (1 + colour) + 5 * hour);
    }
    fclose(file);
}

static void load_shop(snn_model **model, snn_dataset **data)
{
    ASSERT_OK(snn_model_load("model.snn", model));
    ASSERT_OK(snn_dataset_load_for(*model, "shop.csv", NULL, data));
}

TEST(each_column_operation_follows_the_library_and_gives_the_same_bits_on_both_chips)
{
    snn_model *model;
    snn_dataset *data;
    write_shop(200);
    run("snnrun train model.snn --data shop.csv --target price --hidden 8 --bins 4 --epochs 1");
    load_shop(&model, &data);
    struct input_stage stage = schema_stage(&model->schema);
    for (int kind = COLUMN_OP_SCALE + 1; kind < COLUMN_OP_KINDS; kind++)
        ck_assert_msg(stage_has(&stage, kind), "no operation of kind %d", kind);

    /* The stage's inputs become the outputs. */
    snni_graph_begin(&model->member.graph, stage.width);
    snni_graph_dropout(&model->member.graph, 0, 0.5F);
    free(model->schema.target_scales);
    model->schema.target_scales = NULL;
    check_export(model, data, "8", 0.001);
    snn_dataset_free(data);
    snn_model_free(model);
    check_on_cortex_m0();
    check_on_avr();
}

TEST(the_default_model_of_a_table_keeps_its_error)
{
    snn_model *model;
    snn_dataset *data;
    write_shop(300);
    run("snnrun train model.snn --data shop.csv --target price --epochs 2");
    const double rmse = json_value(run("snnrun eval --data shop.csv --json").out, "rmse");
    const char *json = run("snnc export model.snn model.c --integer --json").out;
    ck_assert_double_eq(json_value(json, "rows"), 300);
    ck_assert_double_eq_tol(json_value(json, "rmse"), rmse, 1e-4 * rmse);
    ck_assert_double_eq_tol(json_value(json, "exported_rmse"), rmse, 0.01 * rmse);
    load_shop(&model, &data);
    ck_assert_uint_eq(snn_model_members(model), 8);
    check_export(model, data, "8", 0.005);
    snn_dataset_free(data);
    snn_model_free(model);
}

TEST(the_header_gives_each_unit_and_values_past_its_ranges_saturate)
{
    test_write_text("t.csv", "volts,count,y\n1.25,10,1\n2.5,30,5\n3.25,20,4\n1.5,,2\n");
    run("snnrun train model.snn --data t.csv --target y --task regress --hidden none --scale standard && "
        "snnc export model.snn model.c --integer");
    const char *header = run("cat model.h").out;
    ASSERT_HAS(header, "in[0] \"volts\": unit 0.01, from 25 to 425\n");
    ASSERT_HAS(header, "in[1] \"count\": unit 1, from 0 to 40\n");
    ASSERT_HAS(header, "out[0] \"y\": unit 0.0");
    const double rows[] = {4.25, 0, 4.26, -1, 1e9, -1e9, 4.2, 1};
    double *got = host_answers(rows, COUNT_OF(rows));
    ck_assert(got[1] == got[0] && got[2] == got[0] && got[3] != got[0]);
    free(got);
}

TEST(it_names_the_columns_that_their_range_or_their_unit_takes_from_the_model)
{
    test_write_text("t.csv", "volts,fixed,serial,y\n1.25,7,1000000000010,1\n2.5,7,1000000000030,5\n"
                             "3.25,7,1000000000020,4\n");
    run("snnrun train model.snn --data t.csv --target y --task regress --hidden none && head -2 t.csv > "
        "one.csv");
    const char *said = run("snnc export model.snn model.c --integer").err;
    ASSERT_HAS(said, "in[2] \"serial\": 32 bits hardly tell");
    ck_assert_ptr_null(strstr(said, "one value"));
    said = run("snnc export model.snn model.c --integer --data one.csv").err;
    ASSERT_HAS(said, "in[0] \"volts\" and 1 more: its range on this data is one value");
    ck_assert_ptr_null(strstr(said, "32 bits"));
}

/* ---- Digits ---- */

TEST(a_digit_reader_fits_30_kb_of_a_cortex_m0_and_loses_under_half_a_point)
{
    enum { ROWS = 1000, PIXELS = 784, DIGITS = 10 };
    static double pixels[ROWS * PIXELS], digits[ROWS], probabilities[DIGITS];
    snn_model *model;
    snn_dataset *test;
    run("cp '" SOURCE_DIR "'/models/*.gz . && snnc convert mnist_train.csv.gz && "
        "snnrun train model.snn --hidden 32 --epochs 3 --lr 0.005");
    ASSERT_HAS(run("snnc export model.snn model.c --integer").out, "on 8,000 rows, accuracy goes from 9");
    ASSERT_HAS(run("cat model.h").out, "in[0] to in[783]: unit 1, from 0 to 255\n");
    const double accuracy = json_value(run("snnrun eval --data mnist_test.csv.gz --json").out, "accuracy");
    ASSERT_OK(snn_model_load("model.snn", &model));
    ASSERT_OK(snn_dataset_load_for(model, "mnist_test.csv.gz", NULL, &test));
    ASSERT_OK(snn_dataset_read(test, model, 0, ROWS, pixels, digits));

    double *got = host_answers(pixels, COUNT_OF(pixels)), hits = 0;
    for (size_t row = 0; row < ROWS; row++)
        hits += (double)snn_model_classify(model, got + row * DIGITS, probabilities) == digits[row];
    ck_assert_double_gt(accuracy, 0.88);
    ck_assert_double_ge(hits / ROWS, accuracy - 0.005);
    free(got);
    snn_dataset_free(test);
    snn_model_free(model);
    ck_assert_uint_lt(check_on_cortex_m0(), 30000);
}

TEST(in_floats_its_pixels_share_one_scaling_and_smaller_weights_take_less_flash)
{
    static const char *const types[] = {"fp32", "fp16", "int8"};
    enum { WEIGHTS = 784 * 32 + 32 * 10, ALL_ELSE = 1800 };
    require("arm-none-eabi-gcc");
    run("snnrun train model.snn --data '" SOURCE_DIR "/models/mnist_test.csv.gz' --hidden 32 --epochs 1");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *json = run("snnc export model.snn model.c --weights %s --json --data '" SOURCE_DIR
                               "/models/mnist_test.csv.gz'",
                               types[i])
                               .out;
        ck_assert_int_eq(json_value(json, "largest_difference") > 0, i > 0);
        ck_assert_double_le(json_value(json, "changed"), 0.01);
        const char *size = run("arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -Os -c model.c && "
                               "arm-none-eabi-size model.o | tail -1")
                               .out;
        ck_assert_uint_lt(strtoul(size, NULL, 10), WEIGHTS * (sizeof(float) >> i) + ALL_ELSE);
    }
}

/* ---- Compilers and mistakes ---- */

TEST(it_compiles_as_c_and_as_cpp_without_a_warning)
{
    require("clang g++");
    check_network(every_routine, 10, 1, "8", 0.02);
    write_shop(100);
    run("snnrun train shop.snn --data shop.csv --target price --hidden 8 --bins 4 --epochs 1 && "
        "snnc export shop.snn shop.c --integer");
    run("clang -std=c99 -fsyntax-only" STRICT "model.c shop.c && g++ -x c++ -fsyntax-only" STRICT
        "model.c shop.c");
    run("! grep -wE 'float|double' model.[ch] shop.[ch] >&2");
}

TEST(what_integers_cannot_do_is_refused_by_name_and_writes_nothing)
{
    train_pets();
    test_write_text("waves.net", "input 2\nfourier 4\ndense 3 softmax\n");
    run("snnrun train --quiet --data pets.csv --epochs 1 $(snnc compile --quiet waves.net && echo waves.snn) "
        "&& "
        "snnc strip model.snn -o small.snn --weights int8 && cut -d, -f1,2 pets.csv > bare.csv");
    assert_refused("snnc export waves.snn model.c --integer --quiet", 1, "the layer fourier");
    assert_refused("snnc export small.snn model.c --integer", 2, "--data FILE");
    assert_refused("snnc export model.snn model.c --integer --weights fp16 --quiet", 2,
                   "leave out --weights");
    assert_refused("snnc export model.snn model.c --bits 16", 2, "goes with --integer");
    assert_refused("snnc export model.snn model.onnx --integer", 2, "does not end in .c");
    assert_refused("rm pets.csv && snnc export model.snn model.c --integer", 1, "is gone");
    run("test ! -e model.c && test ! -e model.h");
    ASSERT_HAS(run("snnc export small.snn model.c --integer --data bare.csv").out,
               "240 rows, 0.00% get another");
}

TEST(a_program_learns_that_integers_need_finite_data)
{
    snn_model *model = parsed("input 1\ndense 1\n");
    snn_settings *settings;
    snn_dataset *data;
    snn_export_loss *loss;
    ASSERT_OK(snn_settings_create(&settings));
    ASSERT_OK(snn_settings_set(settings, "integer", "on"));
    ASSERT_FAILS(snn_export_c(model, "model.c", settings), SNN_ERROR_ARGUMENT, "snn_export_c_with_data()");
    ASSERT_OK(snn_model_set_layer(model, 0, &(float){1e30F}, NULL));
    ASSERT_OK(snn_dataset_from_inputs(&(float){1e30F}, 1, 1, &data));
    ASSERT_FAILS(export_integers(model, data, "8", &loss), SNN_ERROR_DATA, "no finite answer");
    ck_assert_ptr_null(loss);
    snn_dataset_free(data);
    snn_settings_free(settings);
    snn_model_free(model);
}
