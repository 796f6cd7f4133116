#include "format/guess/missing.h"

#include <stdlib.h>

#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/base/words.h"
#include "format/dataset/scan.h"

enum { TELLING_CELLS = 64 /* of a row, that are enough to show how it is quoted */ };

static snn_status list_cell(struct missing *missing, struct cell cell)
{
    return snni_dictionary_find(&missing->listed, &cell) ? SNN_OK
                                                         : snni_dictionary_add(&missing->listed, &cell, 0);
}

/* A number is listed as a float too, since an array or a dataset may hold it as one. */
static snn_status list_word(struct missing *missing, char *word)
{
    word += strspn(word, " ");
    for (size_t length = strlen(word); length && word[length - 1] == ' ';)
        word[--length] = '\0';
    TRY(list_cell(missing, (struct cell){.kind = CELL_TEXT, .text = word}));
    const struct cell cell = snni_cell_of_name(word);
    if (cell.kind != CELL_NUMBER)
        return SNN_OK;
    missing->has_byte |= cell.value >= 0 && cell.value <= UINT8_MAX;
    TRY(list_cell(missing, number_cell(cell.value)));
    return cell.value == floor(cell.value) && fabs(cell.value) < 0x1p53
               ? SNN_OK
               : list_cell(missing, number_cell((float)cell.value));
}

snn_status snni_missing_parse(const char *words, struct missing *missing)
{
    *missing = (struct missing){.given = words && strcmp(words, "auto") != 0};
    char *copy = NULL;
    snn_status status = missing->given ? snni_clean_text(words, strlen(words), &copy) : SNN_OK;
    for (char *rest = copy, *word; status == SNN_OK && (word = snni_next_item(&rest, ","));)
        status = list_word(missing, word);
    free(copy);
    return status;
}

void snni_missing_free(struct missing *missing)
{
    snni_dictionary_free(&missing->listed);
}

static bool is_listed_as_missing(const struct missing *missing, const struct cell *cell)
{
    const struct cell word = {.kind = CELL_TEXT, .text = cell->text}, number = number_cell(cell->value);
    const bool numeric = cell->kind == CELL_NUMBER || cell->kind == CELL_QUANTITY;
    return (cell->text && snni_dictionary_find(&missing->listed, &word)) ||
           (numeric && snni_dictionary_find(&missing->listed, &number));
}

void snni_missing_apply(const struct missing *missing, struct cell *cell)
{
    if (is_listed_as_missing(missing, cell))
        *cell = (struct cell){.kind = CELL_MISSING, .value = NAN, .text = cell->text, .needs = cell->needs};
    else if (cell->kind <= CELL_VAGUE && cell->text && *cell->text)
        cell->kind = CELL_TEXT;
}

bool snni_quotes_mark_words(const struct cells *row)
{
    bool quoted_number = false;
    for (size_t i = 0; i < smaller(row->count, TELLING_CELLS); i++) {
        if (!cell_is_quoted(row, i) && cell_length(row, i))
            return true;
        quoted_number = quoted_number || snni_cell_of_name(cell_text(row, i)).kind == CELL_NUMBER;
    }
    return !quoted_number;
}

static snn_status check_row(const struct missing *missing, const char *words, const struct columns *columns,
                            const struct record *record)
{
    for (uint32_t i = 0; i < columns->width; i++) {
        const struct column *column = &columns->at[i];
        struct cell cell = number_cell(column->role == ROLE_DROPPED ? NAN : stored_value(record, column));
        if (has_categories(column) && cell.kind == CELL_NUMBER)
            cell = snni_cell_of_name(column->categories[(uint32_t)cell.value]);
        if (is_listed_as_missing(missing, &cell))
            return snni_fail(
                SNN_ERROR_MISMATCH,
                "%s of %s holds \"%s\", which is to be read as missing; give the table itself, or "
                "convert it again with --missing '%s'",
                snni_column_title(columns, i).text, columns->file,
                snni_excerpt(cell.text ? cell.text : snni_number_text(cell.value, 7).text).text, words);
    }
    return SNN_OK;
}

snn_status snni_missing_check_dataset(const char *words, const snn_dataset *data)
{
    if (!words || (data->reading.missing && !strcmp(words, data->reading.missing)))
        return SNN_OK;
    struct missing missing;
    struct scan scan;
    snn_status status = snni_missing_parse(words, &missing);
    snni_scan_open(&scan, data, all_rows(data), SCAN_ALL);
    while (status == SNN_OK && missing.given && scan_next(&scan))
        status = check_row(&missing, words, &data->columns, &scan.record);
    snni_missing_free(&missing);
    const snn_status closed = snni_scan_close(&scan);
    return status != SNN_OK ? status : closed;
}
