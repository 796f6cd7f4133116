/* Fitting a schema, and binding other data to it. */
#include <stdio.h>

#include "format/dataset/dataset.h"
#include "format/fit/fit.h"
#include "format/model/model.h"
#include "tests/table/tables.h"

/* What a network would be given for each row. */
struct encoded {
    enum row_form form;
    enum value_type type;
    size_t count;
    double inputs[128];
    float targets[8];
};

static void add_row(const struct encoder *encoder, const struct scan *scan, size_t row,
                    struct encoded *encoded)
{
    const struct record *record = &scan->record;
    double held[64] = {0};
    float inputs[64];
    const uint32_t width = encoder->stage.width;
    if (encoder->form != ROWS_VERBATIM)
        snni_encode_inputs(encoder, scan, encoder->form == ROWS_RAW ? (void *)held : inputs);
    if (encoder->form == ROWS_RAW)
        encode_example(&(struct examples){held, encoder->stage, .type = encoder->type}, 0, inputs);
    for (uint32_t i = 0; i < width; i++) {
        if (encoder->form == ROWS_VERBATIM)
            inputs[i] = (float)stored_value(record, encoder->links.at[i].column) * encoder->scale[i] +
                        encoder->shift[i];
        encoded->inputs[encoded->count++] = inputs[i];
    }
    snni_encode_targets(encoder, record, &encoded->targets[row]);
}

static snn_status encode(const snn_dataset *data, const struct schema *schema, const snn_settings *settings,
                         struct encoded *encoded)
{
    struct encoder encoder;
    const snn_status status = snni_encoder_open(&encoder, data, schema, settings);
    *encoded = (struct encoded){.form = encoder.form, .type = encoder.type};
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ALL);
    for (size_t row = 0; status == SNN_OK && scan_next(&scan); row++)
        add_row(&encoder, &scan, row, encoded);
    ASSERT_OK(snni_scan_close(&scan));
    snni_encoder_free(&encoder);
    return status;
}

static void assert_inputs(const struct encoded *encoded, const double *want, size_t count)
{
    ck_assert_uint_eq(encoded->count, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_double_eq_tol(encoded->inputs[i], want[i], 1e-6);
}

TEST(only_the_training_rows_shape_the_schema)
{
    const snn_dataset *data =
        table_of("x,town,y\n1,Oslo,10\n5,Rome,30\n,Oslo,20\n103,Bern,999\n", "task=regress");
    struct schema schema;
    struct encoded encoded;
    ASSERT_OK(snni_schema_fit(data, (struct row_set){.count = 3}, SCALE_STANDARD, 0, &schema));
    ASSERT_OK(encode(data, &schema, NULL, &encoded));

    /* x has mean 3 and deviation 2. Then come: x is missing, Oslo, Rome. */
    assert_inputs(&encoded, (double[]){-1, 0, 1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 50, 0, 0, 0}, 16);
    ck_assert_double_eq_tol(encoded.targets[1], 30, 1e-6);
    snni_schema_free(&schema);
}
END_TEST

TEST(constant_tiny_and_far_columns_keep_their_signal)
{
    const snn_dataset *data =
        table_of("7,1e-12,1000000001,5000.5,1e-50,a\n7,3e-12,1000000002,5001.5,3e-50,b\n", NULL);
    struct encoded encoded;
    ASSERT_OK(encode(data, &model_of(data)->schema, NULL, &encoded));
    assert_inputs(&encoded, (double[]){0, -1, -1, -1, -1, 0, 1, 1, 1, 1}, 10);
}
END_TEST

/* In the second run, the times differ by less than a float can tell. */
TEST_EACH(rows_with_many_categories_are_held_raw_and_lose_nothing, 2)
{
    enum { ROWS = 8, WIDTH = 1 + ROWS };
    char text[256] = "time,shop,y\n";
    double want[ROWS][WIDTH] = {{0}};
    for (int row = 0; row < ROWS; row++) {
        const size_t length = strlen(text);
        snprintf(text + length, sizeof text - length, "%d,%c,%d.5\n", _i * 1700000000 + 2 * (row % 2),
                 'a' + row, row);
        want[row][0] = row % 2 ? 1 : -1;
        want[row][1 + row] = 1;
    }
    const snn_dataset *data = table_of(text, "categorical=shop");
    struct encoded encoded;
    ASSERT_OK(encode(data, &model_of(data)->schema, NULL, &encoded));
    ck_assert(encoded.form == ROWS_RAW && encoded.type == (_i ? VALUES_DOUBLE : VALUES_FLOAT));
    assert_inputs(&encoded, *want, (size_t)ROWS * WIDTH);
}
END_TEST

TEST(a_column_of_categories_is_one_operation_also_after_a_save)
{
    snn_model *loaded = NULL;
    ASSERT_OK(snn_model_save(model_of(table_of("a,b,y\np,p,u\nq,q,v\nr,,u\np,p,v\n", NULL)), "m.snn"));
    ASSERT_OK(snn_model_load("m.snn", &loaded));
    const struct column_op *ops = loaded->schema.ops;
    ck_assert(loaded->schema.op_count == 3 && loaded->schema.feature_count == 6);
    ck_assert(ops[0].kind == COLUMN_OP_ONE_HOT && ops[0].column == 0 && ops[0].width == 3);
    ck_assert(ops[1].kind == COLUMN_OP_ONE_HOT && ops[1].column == 1 && ops[1].first == 3 &&
              ops[1].width == 2);
    ck_assert(ops[2].kind == COLUMN_OP_MISSING && ops[2].column == 1 && ops[2].first == 5);
    snn_model_free(loaded);
}
END_TEST

TEST(an_image_is_divided_by_255_where_it_lies)
{
    float pixels[2][64] = {{255, 51}, {0, 102}};
    snn_dataset *data;
    ASSERT_OK(snn_dataset_from_classes(*pixels, 2, 64, (int32_t[]){1, 0}, &data));
    ASSERT_OK(snn_dataset_save(data, "t.snnd"));
    snn_dataset_free(data);
    data = table_in("t.snnd", NULL);
    struct encoded encoded;
    ASSERT_OK(encode(data, &model_of(data)->schema, NULL, &encoded));
    ck_assert(encoded.type == VALUES_BYTE && encoded.form == ROWS_VERBATIM);
    ck_assert_double_eq_tol(encoded.inputs[0], 1, 1e-6);
    ck_assert_double_eq_tol(encoded.inputs[65], 0.4, 1e-6);
}
END_TEST

TEST(without_scaling_values_pass_as_they_are)
{
    const snn_dataset *data = table_of("x,w,y\n1024.25,30,7.5\n-3,10,2\n", "weight=w");
    struct schema schema;
    struct encoded encoded;
    ASSERT_OK(snni_schema_fit(data, all_rows(data), SCALE_NONE, 0, &schema));
    ASSERT_OK(encode(data, &schema, NULL, &encoded));
    assert_inputs(&encoded, (double[]){1024.25, -3}, 2);
    ck_assert(encoded.targets[0] == 7.5F);
    snni_schema_free(&schema);
}
END_TEST

#define TRAINING "size,town,label\n1,Oslo,cat\n5,Rome,dog\n3,Bern,ox\n"

/* Binding must not depend on whether the model was there when the table was read. */
TEST_EACH(columns_and_classes_are_bound_by_name, 2)
{
    const snn_model *model = model_of(table_of(TRAINING, NULL));
    snn_dataset *data;
    test_write_text("other.csv", "Label,TOWN,extra,Size\nox,Rome,1,7\nDog.,Paris,0,8\nemu,,1,9\n");
    ASSERT_OK(snn_dataset_load_for(_i ? model : NULL, "other.csv", NULL, &data));
    double inputs[6] = {0}, answers[3] = {0};
    ASSERT_OK(snn_dataset_read(data, model, 0, 3, inputs, answers));
    ck_assert(inputs[0] == 7 && inputs[1] == 2 && inputs[2] == 8 && inputs[3] == -1 && inputs[4] == 9);
    ck_assert_double_nan(inputs[5]);
    ck_assert(answers[0] == 2 && answers[1] == 1 && answers[2] == -1);

    struct encoded encoded;
    ASSERT_OK(encode(data, &model->schema, settings_of(NULL), &encoded));
    ASSERT_HOLDS(notices(), "\"Dog.\"");
    ASSERT_HOLDS(notices(), "\"emu\"");
    ASSERT_FAILS(snni_check_no_new_inputs(data, &model->schema), SNN_ERROR_MISMATCH, "\"extra\"");
    ASSERT_FAILS(snn_dataset_read(data, model, 2, 2, inputs, NULL), SNN_ERROR_ARGUMENT, "3 rows");
    snn_dataset_free(data);
}
END_TEST

static const struct {
    const char *text, *flags;
} own_tables[] = {
    {"n,zip,w,y,note\n5,10,1,3,a\n3,20,2,4,b\n", "target=y categorical=zip weight=w drop=note task=regress"},
    {"5,10,1,3,9\n3,20,2,4,8\n", "target=4 categorical=2 weight=3 drop=5"},
    {"town,y\nOslo,a\nOSLO,b\nOslo,b\n", NULL},
    {"town,y\nOslo,a\nOSLO,b\nOslo,b\n", "categorical=town"},
};

TEST_EACH(a_model_reads_its_own_table_again_without_the_flags, COUNT_OF(own_tables))
{
    const snn_dataset *first = table_of(own_tables[_i].text, own_tables[_i].flags);
    const snn_model *model = model_of(first);
    snn_dataset *again;
    ASSERT_OK(snn_dataset_load_for(model, "t.csv", NULL, &again));
    ck_assert_uint_eq(snn_dataset_checksum(again), snn_dataset_checksum(first));
    ASSERT_OK(snni_check_no_new_inputs(again, &model->schema));
    snn_dataset_free(again);
}
END_TEST

TEST_EACH(a_model_that_has_met_no_data_takes_the_targets_that_it_is_given, 2)
{
    snn_model *model;
    snn_dataset *data;
    ASSERT_OK(snn_model_parse("input 2\ndense 3\n", &model));
    model->imported = _i;
    test_write_text("t.csv", "1,2,3,4,5\n6,7,8,9,0\n");
    ASSERT_OK(snn_dataset_load_for(model, "t.csv", settings_of("target=2-4"), &data));
    ck_assert_str_eq(letters_of(data), "nTTTn");
    snn_dataset_free(data);
    snn_model_free(model);
}
END_TEST

TEST(numbered_classes_are_bound_by_value)
{
    const snn_model *model = model_of(table_of("5,1\n3,2\n4,3\n4,3\n", NULL));
    snn_dataset *data;
    double answer;
    test_write_text("other.csv", "9,3.0\n");
    ASSERT_OK(snn_dataset_load_for(model, "other.csv", NULL, &data));
    ASSERT_OK(snn_dataset_read(data, model, 0, 1, NULL, &answer));
    ck_assert_double_eq(answer, 2);
    snn_dataset_free(data);
}
END_TEST

static const struct {
    const char *text, *flags, *words;
} misfits[] = {
    {"size,label\n1,cat\n2,dog\n", NULL, "lacks the column \"town\""},
    {"size,town\n1,Oslo\n2,Rome\n", "target=none", "lacks the model's target \"label\""},
    {"size,town,label\nbig,Oslo,cat\nsmall,Rome,dog\n", NULL, "where the model has numbers"},
    {"size,town,label\n1,Oslo,0.5\n5,Rome,0.7\n", NULL, "--task classify"},
    {"size,town,label\n1,Oslo,cat\n5,Rome,dog\n", "drop=size", "was left out"},
    {"1,2,3,4,5\n6,7,8,9,0\n", NULL, "has 5 columns, but the model takes 2, or 3"},
};

TEST_EACH(data_that_does_not_fit_is_named, COUNT_OF(misfits))
{
    const snn_model *model = model_of(table_of(TRAINING, NULL));
    struct encoded encoded;
    ASSERT_FAILS(encode(table_of(misfits[_i].text, misfits[_i].flags), &model->schema, NULL, &encoded),
                 SNN_ERROR_MISMATCH, misfits[_i].words);
}
END_TEST
