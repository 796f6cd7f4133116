/* IDX and NPY files, and the caller's own arrays. */
#include <math.h>
#include <stdio.h>

#include "tests/table/tables.h"

static void write_npy(const char *path, const char *type, const char *order, const char *shape,
                      const void *values, size_t size)
{
    char header[119];
    memset(header, ' ', sizeof header);
    header[sprintf(header, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type, order, shape)] =
        ' ';
    FILE *file = fopen(path, "w");
    fwrite("\x93NUMPY\1\0\x76\0", 1, 10, file);
    fprintf(file, "%.117s\n", header);
    fwrite(values, 1, size, file);
    fclose(file);
}

static const uint8_t images[] = {0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 255, 7, 8, 200, 9};
static const uint8_t labels[] = {0, 0, 8, 1, 0, 0, 0, 3, 4, 2, 4};

TEST(idx_images_take_their_labels_from_another_file)
{
    write_gzip("images", images, sizeof images);
    test_write_file("labels", labels, sizeof labels);
    test_write_text("words", "cat\ndog\ncat\n");
    ck_assert_str_eq(rows_of(table_in("images", "labels=labels")), "0,255,4;7,8,2;200,9,4");
    ck_assert_str_eq(rows_of(table_in("images", "labels=words")), "0,255,cat;7,8,dog;200,9,cat");
    test_write_text("words", "ox,\ndog,\ndog,\n");
    ck_assert_str_eq(rows_of(table_in("images", "labels=words")), "0,255,ox;7,8,dog;200,9,dog");
    ck_assert_int_eq(snn_dataset_task(table_in("images", NULL)), SNN_TASK_NONE);
    ASSERT_HOLDS(notices(), "--labels");
}
END_TEST

TEST(labels_must_be_as_many_as_the_rows)
{
    snn_dataset *data;
    test_write_file("images", images, sizeof images);
    test_write_text("few", "1\n0\n");
    test_write_text("many", "1\n0\n1\n0\n");
    ASSERT_FAILS(snn_dataset_load("images", settings_of("labels=few"), &data), SNN_ERROR_MISMATCH,
                 "few has only 2 rows");
    ASSERT_FAILS(snn_dataset_load("images", settings_of("labels=many"), &data), SNN_ERROR_MISMATCH,
                 "images has only 3 rows");
}
END_TEST

TEST(an_array_that_is_cut_anywhere_is_refused)
{
    snn_dataset *data;
    for (size_t size = 2; size < sizeof images; size++) {
        test_write_file("images", images, size);
        ASSERT_FAILS(snn_dataset_load("images", NULL, &data), SNN_ERROR_FORMAT, "cut short");
    }
}
END_TEST

TEST(npy_values_of_every_type_and_order_are_read)
{
    const char *want = "-2,1;3,0";
    write_npy("t", "<f4", "False", "2, 2", (float[]){-2, 1, 3, 0}, 16);
    ck_assert_str_eq(rows_of(table_in("t", NULL)), want);
    write_npy("t", "<f8", "True", "2, 2", (double[]){-2, 3, 1, 0}, 32);
    ck_assert_str_eq(rows_of(table_in("t", NULL)), want);
    write_npy("t", "<f2", "False", "2, 2", (uint16_t[]){0xC000, 0x3C00, 0x4200, 0}, 8);
    ck_assert_str_eq(rows_of(table_in("t", NULL)), want);
    write_npy("t", "<i8", "False", "2, 2", (int64_t[]){-2, 1, 3, 0}, 32);
    ck_assert_str_eq(rows_of(table_in("t", NULL)), want);
    write_npy("t", ">i2", "False", "2, 2", "\xFF\xFE\0\1\0\3\0\0", 8);
    ck_assert_str_eq(rows_of(table_in("t", NULL)), want);
    write_npy("names", "<U2", "False", "2,", (uint32_t[]){0xE9, 0, 'o', 'x'}, 16);
    ck_assert_str_eq(rows_of(table_in("t", "labels=names")), "-2,1,é;3,0,ox");
}
END_TEST

TEST(npy_values_that_are_no_numbers_are_refused)
{
    snn_dataset *data;
    write_npy("t", "|O", "False", "2, 2", "", 0);
    ASSERT_FAILS(snn_dataset_load("t", NULL, &data), SNN_ERROR_UNSUPPORTED, "astype");
    write_npy("t", "<f4", "False", "2, 2", (float[]){0.5F, 1, INFINITY, 0}, 16);
    ASSERT_FAILS(snn_dataset_load("t", NULL, &data), SNN_ERROR_DATA, "row 2, column 1: \"inf\" is infinite");
}
END_TEST

TEST(labels_that_are_equal_only_as_doubles_stay_apart)
{
    const int64_t id = 1200000000000000000;
    test_write_file("images", images, sizeof images);
    write_npy("ids", "<i8", "False", "3,", (int64_t[]){id, id + 1, id}, 24);
    ck_assert_uint_eq(snn_dataset_classes(table_in("images", "labels=ids task=classify")), 2);
}
END_TEST

TEST(strings_of_bytes_must_be_utf8)
{
    snn_dataset *data;
    write_npy("t", "|S2", "False", "2,", "ok\xFC", 4);
    ASSERT_FAILS(snn_dataset_load("t", NULL, &data), SNN_ERROR_DATA, "row 2 is not UTF-8");
}
END_TEST

TEST(an_array_in_fortran_order_must_fit_in_memory)
{
    snn_dataset *data;
    write_npy("t", "<f8", "True", "2, 2", (double[]){-2, 3, 1, 0}, 32);
    ASSERT_FAILS(snn_dataset_load("t", settings_of("memory=31"), &data), SNN_ERROR_MEMORY, "Fortran order");
    ck_assert_uint_eq(snn_dataset_rows(table_in("t", "memory=32")), 2);
}
END_TEST

TEST(arrays_are_copied_and_their_classes_keep_their_numbers)
{
    float inputs[] = {0.5F, NAN, 2, 3};
    snn_dataset *classes, *targets;
    ASSERT_OK(snn_dataset_from_classes(inputs, 2, 2, (int32_t[]){2, 0}, &classes));
    ASSERT_OK(snn_dataset_from_targets(inputs, 2, 2, (float[]){1, 2, 3, 4}, 2, &targets));
    inputs[0] = 9;
    ck_assert_str_eq(rows_of(classes), "0.5,?,2;2,3,0");
    ck_assert_str_eq(rows_of(targets), "0.5,?,1,2;2,3,3,4");
    ck_assert_uint_eq(snn_dataset_classes(classes), 3);
    snn_dataset_free(classes);
    snn_dataset_free(targets);
}
END_TEST

TEST(bad_arrays_are_refused)
{
    snn_dataset *data;
    const float inputs[] = {1, INFINITY};
    ASSERT_FAILS(snn_dataset_from_classes(inputs, 1, 1, (int32_t[]){-1}, &data), SNN_ERROR_DATA, "from 0");
    ASSERT_FAILS(snn_dataset_from_classes(inputs, 1, 2, (int32_t[]){0}, &data), SNN_ERROR_DATA, "infinite");
    ASSERT_FAILS(snn_dataset_from_targets(inputs, 1, 1, (float[]){NAN}, 1, &data), SNN_ERROR_DATA, "finite");
    ASSERT_FAILS(snn_dataset_from_targets(inputs, 0, 1, inputs, 1, &data), SNN_ERROR_ARGUMENT, "one row");
}
END_TEST
