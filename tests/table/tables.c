#include "tests/table/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "format/base/number.h"
#include "format/dataset/dataset.h"
#include "format/fit/fit.h"
#include "format/model/model.h"

static struct byte_writer said, shown;

static void note(void *user, const char *sentence)
{
    snni_put_format(user, "%s\n", sentence);
}

static void clear(struct byte_writer *text)
{
    text->size = 0;
    snni_put_format(text, "%s", "");
}

const snn_settings *settings_of(const char *flags)
{
    static snn_settings *settings;
    snn_settings_free(settings);
    ASSERT_OK(snn_settings_create(&settings));
    clear(&said);
    snn_settings_on_notice(settings, note, &said);
    char copy[256];
    snprintf(copy, sizeof copy, "%s", flags ? flags : "");
    for (char *rest = copy, *value; (value = strsep(&rest, " ")) && *value;) {
        const char *name = strsep(&value, "=");
        ASSERT_OK(snn_settings_set(settings, name, value));
    }
    return settings;
}

const char *notices(void)
{
    return (const char *)said.bytes;
}

static snn_status load(const char *path, const char *flags, snn_dataset **data)
{
    static snn_dataset *latest;
    snn_dataset_free(latest);
    const snn_status status = snn_dataset_load(path, settings_of(flags), &latest);
    *data = latest;
    return status;
}

snn_status try_table(const char *text, const char *flags, snn_dataset **data)
{
    test_write_text("t.csv", text);
    return load("t.csv", flags, data);
}

snn_dataset *table_in(const char *path, const char *flags)
{
    snn_dataset *data;
    ASSERT_OK(load(path, flags, &data));
    return data;
}

snn_dataset *table_of(const char *text, const char *flags)
{
    test_write_text("t.csv", text);
    return table_in("t.csv", flags);
}

const char *letters_of(const snn_dataset *data)
{
    clear(&shown);
    const snn_column_info *column;
    for (size_t i = 0; (column = snn_dataset_column(data, i)); i++) {
        const char role = *column->role;
        snni_put_format(&shown, "%c", role == 'i' ? *column->kind : role == 'd' ? '-' : role - 'a' + 'A');
    }
    return (const char *)shown.bytes;
}

static void show(double value, const char *name, const char *before)
{
    snni_put_format(&shown, "%s%s", shown.size ? before : "",
                    name           ? name
                    : isnan(value) ? "?"
                                   : snni_number_text(value, value == floor(value) ? 17 : 7).text);
}

const char *rows_of(const snn_dataset *data)
{
    clear(&shown);
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ALL);
    while (scan_next(&scan)) {
        const char *before = ";";
        for (const struct column *column = data->columns.at; column < data->columns.at + data->columns.width;
             column++) {
            if (column->role == ROLE_DROPPED)
                continue;
            const double value = stored_value(&scan.record, column);
            show(value, has_categories(column) && !isnan(value) ? column->categories[(int)value] : NULL,
                 before);
            before = ",";
        }
    }
    ASSERT_OK(snni_scan_close(&scan));
    return (const char *)shown.bytes;
}

snn_model *model_of(const snn_dataset *data)
{
    static snn_model *model;
    snn_model_free(model);
    ASSERT_OK(snn_model_parse("input auto\ndense auto\n", &model));
    const struct schema *schema = &model->schema;
    ASSERT_OK(snni_schema_fit(data, all_rows(data), SCALE_AUTO, 0, &model->schema));
    ASSERT_OK(snni_model_initialise(model, schema->feature_count,
                                    schema->class_count ? schema->class_count : schema->target_count));
    return model;
}

snn_status try_draining(const snn_model *model, snn_reader *reader, const char **rows)
{
    enum { CAPACITY = 3 };
    const size_t width = snn_model_inputs(model);
    double *values = calloc(CAPACITY * width, sizeof *values);
    snn_status status = SNN_OK;
    clear(&shown);
    for (size_t count = 1; status == SNN_OK && count;) {
        status = snn_reader_next(reader, values, CAPACITY, &count);
        for (size_t i = 0; i < count * width; i++)
            show(values[i], NULL, i % width ? "," : ";");
    }
    snn_reader_free(reader);
    free(values);
    *rows = (const char *)shown.bytes;
    return status;
}

snn_status try_reading(const snn_model *model, const char *path, const char *flags, const char **rows)
{
    snn_reader *reader;
    *rows = "";
    TRY(snn_reader_open(model, path, settings_of(flags), &reader));
    return try_draining(model, reader, rows);
}

const char *read_for(const snn_model *model, const char *text, const char *flags)
{
    const char *rows;
    test_write_text("new.csv", text);
    ASSERT_OK(try_reading(model, "new.csv", flags, &rows));
    return rows;
}

void write_gzip(const char *path, const void *bytes, size_t size)
{
    gzFile file = gzopen(path, "ab");
    ck_assert_int_eq(gzwrite(file, bytes, (unsigned)size), (int)size);
    ck_assert_int_eq(gzclose(file), Z_OK);
}
