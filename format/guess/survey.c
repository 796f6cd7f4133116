#include "format/guess/survey.h"

#include <stdlib.h>

#include "format/base/memory.h"

enum {
    NARROW_TABLE = 64,
    END_COLUMNS = 2,
    NEVER_REPEATS = 1 << 15, /* different words; even of a million categories, some would have come twice */
};

snn_status snni_survey_create(struct survey *survey, const struct table *table)
{
    const uint32_t width = table->columns.width;
    *survey = (struct survey){.width = width,
                              .requests = snni_allocate(width, sizeof *survey->requests),
                              .tallies = snni_allocate(width, sizeof *survey->tallies)};
    if (!survey->requests || !survey->tallies)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < width; i++) {
        const struct column *column = &table->columns.at[i];
        const bool target = column->role == ROLE_TARGET, at_end = i < END_COLUMNS || i + END_COLUMNS >= width;
        const bool classes = target && table->settings->table.task == SNN_TASK_CLASSIFY;
        const bool strict = classes || (column->kind == COLUMN_CATEGORY && column->role != ROLE_DROPPED);
        survey->requests[i] =
            (struct request){.conventions = snni_table_conventions(table, 0, table->data.conventions),
                             .room = column->role == ROLE_DROPPED ? 0
                                     : target                     ? MAX_CLASSES
                                                                  : MAX_CATEGORIES,
                             .listed = strict || target || at_end || width <= NARROW_TABLE ||
                                       snni_name_hint(column->name) != HINT_NONE,
                             .strict = strict,
                             .literal = column->kind == COLUMN_CATEGORY};
    }
    return SNN_OK;
}

static void clear_tallies(struct survey *survey)
{
    for (uint32_t i = 0; survey->tallies && i < survey->width; i++) {
        snni_dictionary_free(&survey->tallies[i].values);
        survey->tallies[i] = (struct tally){.least = INFINITY, .most = -INFINITY};
    }
    survey->rows = 0;
    survey->shows = 0;
    survey->listed[false] = survey->listed[true] = (struct listing){0};
}

void snni_survey_free(struct survey *survey)
{
    clear_tallies(survey);
    free(survey->requests);
    free(survey->tallies);
    *survey = (struct survey){0};
}

static void tally_value(struct tally *tally, double value, uint64_t row)
{
    tally->least = value < tally->least ? value : tally->least;
    tally->most = value > tally->most ? value : tally->most;
    const bool modest = fabs(value) < 0x1p62;
    tally->fractional |= modest && value != (double)(int64_t)value;
    tally->inexact |= !modest || value != (float)value;
    tally->breaks_count |= value != tally->least + (double)row || value != tally->most || tally->least > 1;
}

static void tally_non_number(struct tally *tally, const struct table *table, uint32_t column,
                             const struct cell *cell)
{
    struct located_cell *first = cell->kind == CELL_DATE ? &tally->date : &tally->word;
    if (cell->kind == CELL_QUANTITY) {
        first = &tally->quantity;
        if (!*tally->unit)
            memcpy(tally->unit, cell->unit, UNIT_SIZE);
        if (!tally->mixed_units && strcmp(tally->unit, cell->unit) != 0) {
            tally->mixed_units = true;
            first->line = 0;
        }
    }
    tally->zoned |= cell->kind == CELL_DATE && *cell->unit;
    tally->infinities += cell->kind == CELL_TEXT && snni_is_infinity(cell->text);
    if (!first->line)
        *first = snni_table_locate(table, column, cell);
}

static snn_status add_value(struct survey *survey, const struct table *table, struct tally *tally,
                            const struct cell *cell, size_t length)
{
    const char *file = table->columns.file;
    const bool tail = tally->values.count >= SHORT_LIST;
    struct listing *all = &survey->listed[tail], *own = &tally->listed[tail];
    if (!tail && all->count == MAX_LISTED)
        return snni_fail(
            SNN_ERROR_LIMIT,
            "%s has more than the limit of %d categories in all its columns; --drop leaves some out", file,
            MAX_LISTED);
    if (!tail && length > MAX_LISTED_BYTES - all->bytes)
        return snni_fail(
            SNN_ERROR_LIMIT,
            "the categories of %s take more than the limit of %d bytes; --drop leaves columns out", file,
            MAX_LISTED_BYTES);
    *all = (struct listing){all->count + 1, all->bytes + length};
    *own = (struct listing){own->count + 1, own->bytes + length};
    return snni_dictionary_add(&tally->values, cell, 0);
}

static void stop_listing(struct survey *survey, struct tally *tally)
{
    for (int tail = 0; tail < 2; tail++) {
        survey->listed[tail].count -= tally->listed[tail].count;
        survey->listed[tail].bytes -= tally->listed[tail].bytes;
    }
    tally->overflowed = true;
    snni_dictionary_free(&tally->values);
}

static snn_status refuse_overflow(const struct table *table, uint32_t column, uint32_t room, bool too_long)
{
    const bool target = table->columns.at[column].role == ROLE_TARGET;
    const struct column_title title = snni_column_title(&table->columns, column);
    if (too_long)
        return snni_fail(SNN_ERROR_LIMIT, "%s of %s has a %s that is longer than the limit of %d bytes",
                         title.text, table->columns.file, target ? "class" : "category", MAX_NAME);
    return snni_fail(
        SNN_ERROR_LIMIT, "%s of %s has more than the limit of %u %s", title.text, table->columns.file, room,
        target ? "classes; --target or --task may be wrong" : "categories; --drop leaves it out");
}

/* Numbers and dates are no categories unless they were said to be. */
static bool is_worth_listing(const struct survey *survey, uint32_t column, bool target)
{
    const struct tally *tally = &survey->tallies[column];
    const size_t count = tally->values.count;
    return survey->requests[column].strict || target || count < SHORT_LIST ||
           tally->counts[CELL_TEXT] > count / 50;
}

static bool seems_never_to_repeat(const struct survey *survey, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    const struct request *request = &survey->requests[column];
    const size_t count = tally->values.count,
                 repeats = survey->rows + 1 - tally->counts[CELL_MISSING] - count;
    return !request->strict && !request->recurs && count >= NEVER_REPEATS && repeats <= count / 1000;
}

static bool has_room(const struct survey *survey, uint32_t column, size_t length)
{
    const uint32_t count = survey->tallies[column].values.count;
    const struct listing *tails = &survey->listed[true];
    return count < survey->requests[column].room && length <= MAX_NAME &&
           (count < SHORT_LIST || (tails->count < (size_t)LONG_LISTS_FACTOR * MAX_LISTED &&
                                   tails->bytes < (size_t)LONG_LISTS_FACTOR * MAX_LISTED_BYTES));
}

static snn_status list_value(struct survey *survey, const struct table *table, uint32_t column,
                             const struct cell *cell)
{
    struct tally *tally = &survey->tallies[column];
    const struct request *request = &survey->requests[column];
    struct entry *known = snni_dictionary_find(&tally->values, cell);
    if (known) {
        known->uses++;
        tally->late_repeats += tally->paused;
        return SNN_OK;
    }
    tally->paused |= seems_never_to_repeat(survey, column);
    if (tally->paused)
        return SNN_OK;
    const size_t length = cell->text ? strlen(cell->text) : 0;
    if (has_room(survey, column, length) &&
        is_worth_listing(survey, column, table->columns.at[column].role == ROLE_TARGET))
        return add_value(survey, table, tally, cell, length);
    const uint32_t count = tally->values.count;
    stop_listing(survey, tally);
    return request->strict ? refuse_overflow(table, column, count, length > MAX_NAME) : SNN_OK;
}

static snn_status tally_cell(struct survey *survey, const struct table *table, uint32_t column)
{
    struct tally *tally = &survey->tallies[column];
    const struct request *request = &survey->requests[column];
    struct cell cell;
    survey_cell(survey, table, column, &cell);
    tally->counts[cell.kind]++;
    tally->shows |= cell.shows;
    tally->needs |= cell.needs;
    if (!isnan(cell.value))
        tally_value(tally, cell.value, survey->rows);
    if (cell.kind == CELL_NUMBER && fabs(cell.value) > tally->largest_bare)
        tally->largest_bare = fabs(cell.value);
    if (cell.kind > CELL_NUMBER)
        tally_non_number(tally, table, column, &cell);
    if (cell.ambiguous && !tally->ambiguous.line)
        tally->ambiguous = snni_table_locate(table, column, &cell);
    const bool may_be_word = cell.kind == CELL_QUANTITY && tally->values.count <= FEW_VALUES;
    if (cell.kind == CELL_MISSING || tally->overflowed ||
        (is_value(&cell) && !request->listed && !may_be_word))
        return SNN_OK;
    return list_value(survey, table, column, &cell);
}

/* Rows of bytes are tallied side by side. Only their listed columns go through a cell each. */
struct byte_tally {
    uint64_t rows;
    uint8_t *least, *most;
    uint32_t *listed, listed_count;
};

static void tally_bytes(uint8_t *restrict least, uint8_t *restrict most, const uint8_t *restrict row,
                        size_t width)
{
    for (size_t i = 0; i < width; i++) {
        least[i] = row[i] < least[i] ? row[i] : least[i];
        most[i] = row[i] > most[i] ? row[i] : most[i];
    }
}

static snn_status tally_rows(struct survey *survey, struct table *table, struct byte_tally *bytes)
{
    for (enum arrival arrival;; survey->rows++) {
        TRY(snni_table_next(table, true, &arrival));
        if (arrival == ROWS_ENDED)
            return SNN_OK;
        if (survey->rows == MAX_ROWS)
            return snni_fail(SNN_ERROR_LIMIT, "%s has more than the limit of %d rows", table->columns.file,
                             MAX_ROWS);
        const bool quick = table_bytes(table) != NULL;
        if (quick)
            tally_bytes(bytes->least, bytes->most, table->data.bytes, table->data.width);
        bytes->rows += quick;
        for (uint32_t i = 0; i < (quick ? bytes->listed_count : survey->width); i++)
            TRY(tally_cell(survey, table, quick ? bytes->listed[i] : i));
    }
}

static snn_status survey_once(struct survey *survey, struct table *table)
{
    const uint32_t width = survey->width;
    struct byte_tally bytes = {.least = snni_allocate(width, 2),
                               .listed = snni_allocate(width, sizeof(uint32_t))};
    snn_status status = bytes.least && bytes.listed ? SNN_OK : SNN_ERROR_MEMORY;
    clear_tallies(survey);
    if (status == SNN_OK && table->rows)
        status = snni_table_rewind(table);
    if (status == SNN_OK) {
        bytes.most = (uint8_t *)memset(bytes.least, UINT8_MAX, width) + width;
        for (uint32_t i = 0; i < width; i++)
            if (survey->requests[i].listed || i >= table->data.width)
                bytes.listed[bytes.listed_count++] = i;
        status = tally_rows(survey, table, &bytes);
    }
    for (uint32_t i = 0; status == SNN_OK && i < width; i++) {
        struct tally *tally = &survey->tallies[i];
        if (bytes.rows && !survey->requests[i].listed && i < table->data.width) {
            tally->counts[CELL_NUMBER] += bytes.rows;
            tally_value(tally, bytes.least[i], 0);
            tally_value(tally, bytes.most[i], 0);
            tally->breaks_count = true;
        }
        if (tally->paused)
            stop_listing(survey, tally);
        survey->shows |= tally->counts[CELL_TEXT] ? 0 : tally->shows;
    }
    free(bytes.least);
    free(bytes.listed);
    return status;
}

snn_status snni_survey_run(struct survey *survey, struct table *table)
{
    TRY(survey_once(survey, table));
    bool again = false;
    for (uint32_t i = 0; i < survey->width; i++) {
        const unsigned conventions = snni_table_conventions(table, survey->tallies[i].shows, survey->shows);
        again |= ((conventions ^ survey->requests[i].conventions) & survey->tallies[i].needs) != 0;
        survey->requests[i].conventions = conventions;
        if (survey->tallies[i].late_repeats >= NEVER_REPEATS)
            again = survey->requests[i].recurs = true;
    }
    return again ? survey_once(survey, table) : SNN_OK;
}
