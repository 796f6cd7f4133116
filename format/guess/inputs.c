#include "format/guess/inputs.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/dataset/link.h"

struct input {
    uint32_t column;     /* of the table */
    bool takes_numbers;  /* as they are: it has no categories, and none is listed as missing */
    bool filled;         /* some row has had a value */
    bool counts_percent; /* a number without its % was too large to be a fraction */
    bool told_loose, told_new, told_null;
    unsigned shows;   /* conventions, so far */
    unsigned assumed; /* conventions on which a value that was given depends */
    struct lexicon categories;
};

snn_status snni_inputs_bind(struct inputs *inputs, struct table *table, const struct schema *schema,
                            const uint32_t *columns)
{
    TRY(snni_table_bind(table, schema, columns));
    *inputs = (struct inputs){table, schema, snni_allocate(schema->column_count, sizeof *inputs->at),
                              .shows = table->data.conventions, .all_numbers = true};
    if (!inputs->at)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const struct schema_column *known = snni_schema_column(schema, i);
        struct input *input = &inputs->at[i];
        input->column = columns[i];
        input->takes_numbers =
            !known->category_count && !table->missing.given && strcmp(known->unit, "%") != 0;
        inputs->all_numbers &= !known->category_count && columns[i] < table->data.width;
        TRY(snni_lexicon_build(&input->categories, known->categories, known->category_count, snni_fold));
    }
    return SNN_OK;
}

void snni_inputs_free(struct inputs *inputs)
{
    for (uint32_t i = 0; inputs->at && i < inputs->schema->column_count; i++)
        snni_lexicon_free(&inputs->at[i].categories);
    free(inputs->at);
}

static double read_category(const struct inputs *inputs, uint32_t index, const struct cell *cell)
{
    struct input *input = &inputs->at[index];
    const struct table *table = inputs->table;
    if (!input->told_null && is_null_word(table, input->column)) {
        snni_table_notice_null_word(table, input->column);
        input->told_null = true;
    }
    bool loosely;
    const int32_t place = snni_lexicon_find(&input->categories, cell, &loosely);
    if (place == ABSENT && cell->text && snni_is_usually_missing(cell->text))
        return NAN;
    bool *told = loosely ? &input->told_loose : &input->told_new;
    if ((loosely || place == ABSENT) && !*told) {
        const struct located_cell seen = snni_table_locate(table, input->column, cell);
        const char *known = loosely ? inputs->schema->columns[index].categories[place] : "";
        snni_notice(table->settings, "%s, %s %zu, %s: \"%s\" %s%s%s", table->columns.file,
                    table_line_word(table), (size_t)seen.line,
                    snni_column_title(&table->columns, input->column).text, seen.text,
                    loosely ? "is taken for the model's \""
                            : "is new to the model, and counts as none of the categories it knows",
                    snni_excerpt(known).text, loosely ? "\"" : "");
        *told = true;
    }
    return place;
}

/* What is wrong with a cell where the model takes a number, or NULL. */
static const char *judge_number(struct input *input, const struct schema_column *column,
                                const struct cell *cell)
{
    const bool money = *cell->unit == '$' || !strcmp(cell->unit, "€") || !strcmp(cell->unit, "£");
    if (cell->kind == CELL_TEXT || (cell->kind == CELL_QUANTITY && !*column->unit && !money))
        return "is not a number, which the model takes here";
    if (cell->kind == CELL_QUANTITY && *column->unit && strcmp(cell->unit, column->unit) != 0)
        return "is in another unit than the model was trained on";
    const double bare = cell->kind == CELL_NUMBER && !strcmp(column->unit, "%") ? fabs(cell->value) : 0;
    input->counts_percent |= bare > 1;
    if (bare > 0 && bare < 1 && !input->counts_percent)
        return PERCENT_OR_FRACTION;
    return cell->ambiguous ? snni_ambiguity_message(cell->needs) : NULL;
}

static snn_status read_value(struct inputs *inputs, uint32_t index, double *value)
{
    struct input *input = &inputs->at[index];
    const struct table *table = inputs->table;
    const struct schema_column *known = snni_schema_column(inputs->schema, index);
    const unsigned conventions = snni_table_conventions(table, input->shows, inputs->shows);
    struct cell cell;
    snni_table_cell(table, input->column, conventions, &cell);
    input->filled |= cell.kind > (known->category_count ? CELL_MISSING : CELL_VAGUE);
    if (known->category_count) {
        *value = cell.kind == CELL_MISSING ? NAN : read_category(inputs, index, &cell);
        return SNN_OK;
    }
    const char *complaint = judge_number(input, known, &cell);
    inputs->misread = !complaint && cell.shows & ~prefer_conventions(input->assumed, cell.shows);
    if (inputs->misread)
        complaint =
            "shows that rows above it were misread; --decimal or --dates says how the table is written";
    if (complaint) {
        const struct located_cell seen = snni_table_locate(table, input->column, &cell);
        return snni_table_refuse(table, input->column, &seen, complaint);
    }
    input->assumed |= prefer_conventions(conventions, CONVENTION_POINT | CONVENTION_DAY_FIRST) & cell.needs;
    input->shows |= cell.shows;
    inputs->shows |= cell.shows;
    *value = cell.value;
    return SNN_OK;
}

/* Most values of a frame need no cell: a number is its own input, and a word keeps what it was first read as,
 * unless that depends on conventions which later rows may settle. */
static snn_status read_frame_row(struct inputs *inputs, const struct frame *frame, double *values)
{
    for (uint32_t i = 0; i < inputs->schema->column_count; i++) {
        struct input *input = &inputs->at[i];
        values[i] = frame->row[input->column];
        if (input->takes_numbers && isfinite(values[i])) {
            input->filled = true;
            continue;
        }
        struct word *word = word_of(&frame->words, values[i]);
        if (word && word->has_input) {
            values[i] = word->input;
            continue;
        }
        TRY(read_value(inputs, i, &values[i]));
        if (word) {
            word->has_input = !word->cell.needs;
            word->input = values[i];
        }
    }
    return SNN_OK;
}

snn_status snni_inputs_read(struct inputs *inputs, double *values)
{
    const struct table *table = inputs->table;
    const uint32_t count = inputs->schema->column_count;
    const uint8_t *bytes = inputs->all_numbers ? table_bytes(table) : NULL;
    if (bytes) {
        for (uint32_t i = 0; i < count; i++)
            values[i] = bytes[inputs->at[i].column];
        inputs->had_bytes = true;
        return SNN_OK;
    }
    if (table->frame)
        TRY(read_frame_row(inputs, table->frame, values));
    for (uint32_t i = 0; !table->frame && i < count; i++)
        TRY(read_value(inputs, i, &values[i]));
    return snni_check_pixels(inputs->schema, values, table->columns.file);
}

void snni_inputs_notice_empty(const struct inputs *inputs)
{
    for (uint32_t i = 0; !inputs->had_bytes && i < inputs->schema->column_count; i++)
        if (!inputs->at[i].filled)
            snni_table_notice_empty(inputs->table, inputs->at[i].column);
}
