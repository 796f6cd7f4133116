/* Tables from text, and datasets as text, so that a test can state both in a line. */
#ifndef SNN_TESTS_TABLE_TABLES_H
#define SNN_TESTS_TABLE_TABLES_H

#include "format/base/numeric.h"
#include "tests/support/test.h"

/* `flags` is like "target=age drop=1,2", or NULL. The settings last until the next call. */
const snn_settings *settings_of(const char *flags);

/* The notices that those settings have had, a line each. */
const char *notices(void);

/* Writes `text` as t.csv, and loads that. The dataset lasts until the next call. */
snn_status try_table(const char *text, const char *flags, snn_dataset **data);
snn_dataset *table_of(const char *text, const char *flags);
snn_dataset *table_in(const char *path, const char *flags);

/* A letter for each column: number, date, category, boolean, Target, Weight, or - if it is dropped. */
const char *letters_of(const snn_dataset *data);

/* The stored values: "1.5,red,yes;?,blue,no", with ? for a missing value. */
const char *rows_of(const snn_dataset *data);

/* A model with the schema of `data`, and untrained weights. Lasts until the next call. */
snn_model *model_of(const snn_dataset *data);

/* What a reader gives `model` from the file, in the form of rows_of(). */
snn_status try_reading(const snn_model *model, const char *path, const char *flags, const char **rows);
const char *read_for(const snn_model *model, const char *text, const char *flags);

/* The same for a reader that is open, which it frees. */
snn_status try_draining(const snn_model *model, snn_reader *reader, const char **rows);

void write_gzip(const char *path, const void *bytes, size_t size);

#define ASSERT_HOLDS(text, words) \
    ck_assert_msg(strstr((text), (words)), "\"%s\" lacks \"%s\"", (text), (words))

#endif
