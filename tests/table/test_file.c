/* The .snnd file, and the schema's sections of the .snn file. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/dataset/scan.h"
#include "format/model/model.h"
#include "tests/table/tables.h"

#define TABLE \
    "id,level,heat,clock,town,w,label\n70,0,0.5 K,1000000001,Oslo,1,b\n50,255,,1000000002,Rome,2,a\n"
#define ROWS "0,0.5,1000000001,Oslo,1,b;255,?,1000000002,Rome,2,a"

static void convert(void)
{
    test_write_text("t.csv", TABLE);
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", settings_of("weight=w"), NULL));
}

TEST(converting_and_saving_write_the_same_file)
{
    convert();
    ASSERT_OK(snn_dataset_save(table_in("t.csv", "weight=w"), "saved.snnd"));
    size_t size, saved_size;
    char *bytes = test_read_file("t.snnd", &size), *saved = test_read_file("saved.snnd", &saved_size);
    ck_assert_uint_eq(size, saved_size);
    ck_assert_mem_eq(bytes, saved, size);
    write_gzip("packed", bytes, size);
    ck_assert_str_eq(rows_of(table_in("packed", NULL)), ROWS);
    free(bytes);
    free(saved);
}
END_TEST

TEST(values_are_mapped_in_the_narrowest_form_that_keeps_them)
{
    convert();
    const snn_dataset *data = table_in("t.snnd", NULL);
    ck_assert_str_eq(rows_of(data), ROWS);
    ck_assert_str_eq(letters_of(data), "-nnncWT");
    ck_assert_uint_eq(data->pitch[BLOCK_INPUTS], 1 + 4 + 8 + 1);
    ck_assert(data->mapping.bytes && !data->mapping.on_heap);
}
END_TEST

TEST(a_table_of_many_batches_is_converted_whole)
{
    FILE *file = fopen("t.csv", "w");
    for (int row = 0; row < 70000; row++)
        fprintf(file, "%d.5,%d\r\n", row, 3 * row);
    fclose(file);
    snn_dataset *summary;
    ASSERT_OK(snn_table_convert("t.csv", "t.snnd", NULL, &summary));
    const snn_dataset *data = table_in("t.snnd", NULL);
    bool right = snn_dataset_rows(data) == 70000 && snn_dataset_rows(summary) == 70000;
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ALL);
    for (size_t row = 0; right && row < 70000; row++)
        right = scan_next(&scan) && stored_value(&scan.record, data->columns.at) == row + 0.5 &&
                stored_value(&scan.record, data->target) == 3.0 * row;
    ASSERT_OK(snni_scan_close(&scan));
    ck_assert(right);
    ASSERT_FAILS(snn_dataset_save(summary, "again.snnd"), SNN_ERROR_ARGUMENT, "holds no rows");
    snn_dataset_free(summary);
}
END_TEST

TEST(a_pipe_is_converted_like_a_file)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], TABLE, strlen(TABLE)), strlen(TABLE));
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    ASSERT_OK(snn_table_convert("-", "t.snnd", settings_of("weight=w"), NULL));
    ck_assert_str_eq(rows_of(table_in("t.snnd", NULL)), ROWS);
}
END_TEST

TEST(a_failed_conversion_leaves_the_old_file)
{
    convert();
    test_write_text("t.csv", "x,y\n1,\n2,\n");
    ASSERT_FAILS(snn_table_convert("t.csv", "t.snnd", settings_of("target=y"), NULL), SNN_ERROR_DATA,
                 "no row");
    ck_assert_str_eq(rows_of(table_in("t.snnd", NULL)), ROWS);
}
END_TEST

TEST(the_checksum_follows_values_and_roles_but_not_names)
{
    const uint64_t checksum = snn_dataset_checksum(table_of("a,b,c\n5,1,0\n3,0,1\n", NULL));
    ck_assert_uint_eq(snn_dataset_checksum(table_of("5;1.0;0\n3;0;1.0\n", NULL)), checksum);
    ck_assert_uint_ne(snn_dataset_checksum(table_of("5,1,0\n4,0,1\n", NULL)), checksum);
    ck_assert_uint_ne(snn_dataset_checksum(table_of("5,1,0\n3,0,2\n", NULL)), checksum);
    ck_assert_uint_ne(snn_dataset_checksum(table_of("5,1,0\n3,0,1\n", "task=regress")), checksum);
}
END_TEST

TEST(flags_that_a_converted_file_cannot_follow_are_refused)
{
    convert();
    snn_dataset *data;
    ck_assert_str_eq(rows_of(table_in("t.snnd", "target=label drop=id weight=w")), ROWS);
    ASSERT_FAILS(snn_dataset_load("t.snnd", settings_of("target=town"), &data), SNN_ERROR_ARGUMENT,
                 "convert the table again");
    ASSERT_FAILS(snn_dataset_load("t.snnd", settings_of("drop=heat"), &data), SNN_ERROR_ARGUMENT,
                 "convert the table again");
}
END_TEST

/* Writes `path` again with one byte changed, among those of the sections in `types`, under good checksums. */
static bool forge(const char *path, enum container_kind kind, const char *types, size_t place, uint8_t value)
{
    size_t size;
    char *bytes = test_read_file(path, &size);
    const struct container container = {path, (uint8_t *)bytes, size, NULL};
    struct container_writer *writer;
    bool changed = false;
    ASSERT_OK(snni_container_create("forged", kind, &writer));
    for (struct section section = {0}; snni_container_next(&container, &section);) {
        if (strstr(types, section.type) && !changed && place < section.size)
            changed = (((uint8_t *)section.bytes)[place] = value, true);
        place -= strstr(types, section.type) ? section.size : 0;
        snni_container_add(writer, section.type, section.flags, section.bytes, section.size);
    }
    ASSERT_OK(snni_container_commit(writer));
    free(bytes);
    return changed;
}

TEST(a_dataset_with_nonsense_under_good_checksums_is_refused_or_usable)
{
    convert();
    size_t refused = 0;
    for (size_t place = 0; forge("t.snnd", CONTAINER_DATASET, "INPT ANSW COLS", place, place % 2 ? 3 : 0xFF);
         place++) {
        snn_dataset *data;
        if (snn_dataset_load("forged", NULL, &data) == SNN_OK)
            ck_assert(*rows_of(data));
        refused += !data;
        snn_dataset_free(data);
    }
    ck_assert_uint_gt(refused, 100);
}
END_TEST

TEST(a_schema_comes_back_from_its_file)
{
    convert();
    snn_model *model;
    ASSERT_OK(snn_model_save(model_of(table_in("t.snnd", NULL)), "m.snn"));
    ASSERT_OK(snn_model_load("m.snn", &model));
    ck_assert_str_eq(snn_model_input_name(model, 3), "town");
    ck_assert_str_eq(snn_model_category_name(model, 3, 1), "Rome");
    ck_assert_str_eq(snn_model_class_name(model, 1), "b");
    ck_assert_str_eq(model->schema.weight_name, "w");
    ck_assert_str_eq(read_for(model, "9,7,2 K,3,Rome,1\n", NULL), "7,2,3,1");
    snn_model_free(model);
}
END_TEST

TEST(a_schema_with_nonsense_under_good_checksums_is_refused_or_usable)
{
    convert();
    ASSERT_OK(snn_model_save(model_of(table_in("t.snnd", NULL)), "m.snn"));
    test_write_text("new.csv", "9,7,2,3,Rome,1\n");
    size_t refused = 0;
    for (size_t place = 0; forge("m.snn", CONTAINER_MODEL, SCHEMA_SECTIONS, place, place % 3 ? 5 : 0);
         place++) {
        snn_model *model;
        const char *rows;
        if (snn_model_load("forged", &model) == SNN_OK)
            ck_assert_int_ne(try_reading(model, "new.csv", NULL, &rows), SNN_ERROR_MEMORY);
        refused += !model;
        snn_model_free(model);
    }
    ck_assert_uint_gt(refused, 100);
}
END_TEST
