/* Checks that each column holds what its kind says, and chooses the narrowest form that keeps its values. */
#include <float.h>

#include "format/base/number.h"
#include "format/guess/guess.h"
#include "format/guess/roles.h"
#include "format/read/text.h"

/* In a float, a value that is this many times its column's range keeps that range to one part in 16,000. */
enum { FARTHEST_IN_FLOAT = 1000 };

static const char *complaint(const struct table *table, const struct column *column)
{
    if (table->schema)
        return "is not a number, which the model takes here";
    if (column->role == ROLE_TARGET)
        return "is not a number; mend it, or pass --task classify for one target of classes";
    if (column->kind == COLUMN_DATE)
        return "is not a date like the others; mend it, or pass --categorical or --drop for this column";
    return "is not a number; mend it, or pass --categorical or --drop for this column";
}

static snn_status check_numbers(const struct table *table, const struct survey *survey, uint32_t index)
{
    const struct column *column = &table->columns.at[index];
    const struct tally *tally = &survey->tallies[index];
    const uint64_t *counts = tally->counts;
    const bool only_flags = tally->least >= 0 && tally->most <= 1;
    const bool word_is_unit = is_letter(*tally->unit) && counts[CELL_QUANTITY] <= counts[CELL_NUMBER];
    if (counts[CELL_TEXT] || (counts[CELL_BOOLEAN] && !only_flags))
        return snni_table_refuse(table, index, &tally->word, complaint(table, column));
    if (counts[CELL_QUANTITY] && (word_is_unit || column->kind == COLUMN_DATE))
        return snni_table_refuse(table, index, &tally->quantity, complaint(table, column));
    if (tally->mixed_units)
        return snni_table_refuse(table, index, &tally->quantity,
                                 "is in another unit than those above it; mend it, or pass --categorical or "
                                 "--drop for this column");
    const bool percent = !strcmp(*tally->unit ? tally->unit : column->unit, "%");
    if (percent && tally->fractional && tally->largest_bare > 0 && tally->largest_bare <= 1)
        return snni_fail(SNN_ERROR_DATA, "%s of %s: %s %s", snni_column_title(&table->columns, index).text,
                         table->columns.file, snni_number_text(tally->largest_bare, 0).text,
                         PERCENT_OR_FRACTION);
    if (counts[CELL_DATE] && counts[CELL_NUMBER])
        return snni_table_refuse(
            table, index, &tally->date,
            "is a date in a column that has numbers too; mend them, or pass --drop for this column");
    if (tally->ambiguous.line)
        return snni_table_refuse(table, index, &tally->ambiguous, snni_ambiguity_message(tally->needs));
    if (column->role == ROLE_WEIGHT && (tally->least < 0 || tally->most <= 0))
        return snni_fail(SNN_ERROR_DATA, "%s of %s holds the weights, which must not be negative or all 0",
                         snni_column_title(&table->columns, index).text, table->columns.file);
    return SNN_OK;
}

/* A typo in a column of numbered classes would be a class of its own. */
static snn_status check_classes(const struct table *table, const struct survey *survey, uint32_t index)
{
    const struct tally *tally = &survey->tallies[index];
    const bool asked = table->schema || survey->requests[index].strict || table->settings->table.task;
    if (!asked && snni_guess_kind(survey, index) == COLUMN_NUMBER)
        return check_numbers(table, survey, index);
    return tally->ambiguous.line && tally->needs & CONVENTIONS_DECIMAL && !tally->counts[CELL_TEXT]
               ? snni_table_refuse(table, index, &tally->ambiguous, snni_ambiguity_message(tally->needs))
               : SNN_OK;
}

static uint32_t size_of_numbers(const struct tally *tally, bool incomplete)
{
    const double largest = fmax(fabs(tally->least), fabs(tally->most)), range = tally->most - tally->least;
    if (!incomplete && !tally->fractional && tally->least >= 0 && tally->most <= UINT8_MAX)
        return 1;
    const bool far = range > 0 && largest > FARTHEST_IN_FLOAT * range;
    const bool out_of_reach = largest > 1 / FLT_EPSILON || largest < FLT_MIN / FLT_EPSILON;
    return tally->inexact && (far || out_of_reach) ? sizeof(double) : sizeof(float);
}

static void tell_merged(const struct table *table, uint32_t index, const struct dictionary *values)
{
    const struct column *column = &table->columns.at[index];
    const uint32_t merged = values->count - column->category_count;
    for (const struct entry *entry = values->entries; merged; entry++) {
        if (!strcmp(entry->name, column->categories[entry->index]))
            continue;
        snni_notice(table->settings, "in %s, \"%s\" is taken for \"%s\"%s (--categorical keeps them apart)",
                    snni_column_title(&table->columns, index).text, snni_excerpt(entry->name).text,
                    snni_excerpt(column->categories[entry->index]).text,
                    merged > 1 ? ", and others likewise" : "");
        return;
    }
}

static snn_status store_column(struct table *table, struct survey *survey, uint32_t index)
{
    struct column *column = &table->columns.at[index];
    struct tally *tally = &survey->tallies[index];
    column->missing = tally->counts[CELL_MISSING] + (has_categories(column) ? 0 : tally->counts[CELL_VAGUE]);
    if (column->role == ROLE_DROPPED)
        return SNN_OK;
    const bool incomplete = column->missing && column->role == ROLE_INPUT;
    if (!has_categories(column)) {
        const bool timestamps = column->kind == COLUMN_DATE && column->role == ROLE_INPUT && tally->inexact;
        column->size = timestamps ? sizeof(double) : size_of_numbers(tally, incomplete);
        TRY(check_numbers(table, survey, index));
        memcpy(column->unit, tally->unit, UNIT_SIZE);
        if (column->role == ROLE_TARGET && tally->zoned)
            memcpy(column->unit, ZONED_UNIT, sizeof ZONED_UNIT);
        return SNN_OK;
    }
    TRY(check_classes(table, survey, index));
    TRY(snni_dictionary_list(&tally->values, survey->requests[index].literal ? NULL : snni_fold,
                             &column->categories, &column->category_count));
    column->size = incomplete || column->category_count > UINT8_MAX + 1 ? sizeof(float) : 1;
    tell_merged(table, index, &tally->values);
    return SNN_OK;
}

static void tell_conventions(const struct table *table, unsigned used)
{
    const snn_settings *settings = table->schema ? NULL : table->settings;
    used &= ~prefer_conventions(table->given_conventions, 0);
    if (used & CONVENTION_COMMA)
        snni_notice(settings, "numbers are read with a decimal comma (--decimal overrides this)");
    if (used & CONVENTIONS_DATE)
        snni_notice(settings, "dates are read with the %s first (--dates overrides this)",
                    used & CONVENTION_DAY_FIRST ? "day" : "month");
}

snn_status snni_roles_store(struct table *table, struct survey *survey, snn_dataset *data)
{
    uint32_t inputs = 0;
    struct brightness bytes = {0};
    unsigned used = 0;
    for (uint32_t i = 0; i < survey->width; i++) {
        const struct column *column = &table->columns.at[i];
        const struct tally *tally = &survey->tallies[i];
        TRY(store_column(table, survey, i));
        if (column->role != ROLE_DROPPED && !has_categories(column))
            used |= tally->shows | (survey->requests[i].conventions & tally->needs);
        inputs += column->role == ROLE_INPUT;
        if (column->role == ROLE_INPUT && column->kind == COLUMN_NUMBER && column->size == 1)
            add_brightness(&bytes, tally->most);
    }
    if (!inputs)
        return snni_fail(SNN_ERROR_DATA,
                         "%s has no column left for an input; --delimiter, --target or --drop may be wrong",
                         table->columns.file);
    tell_conventions(table, used);
    data->conventions = used;
    data->image = bytes.inputs == inputs && are_pixels(bytes);
    data->picture_width = table->data.picture_width;
    return SNN_OK;
}
