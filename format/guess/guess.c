#include "format/guess/guess.h"

#include "format/read/text.h"

enum { FEWEST_COUNTED = 5 /* rows, before 1, 2, 3 or names that all differ mean anything */ };

/* Words among numbers are either typos, or the column is one of codes such as 1, 2, 3+ or tickets. */
static bool are_typos(const struct survey *survey, uint32_t column, uint64_t words, uint64_t values)
{
    const struct tally *tally = &survey->tallies[column];
    if (words > values)
        return false;
    if (words == 1 || words <= values / 50 || tally->fractional || tally->counts[CELL_DATE] == values)
        return true;
    uint32_t different_words = 0;
    for (uint32_t i = 0; i < tally->values.count; i++)
        different_words += tally->values.entries[i].kind != CELL_NUMBER;
    return !tally->overflowed && different_words <= 2 && tally->values.distinct > FEW_VALUES;
}

/* 1Story, 1.5Fin and SLvl: a few values that repeat, and that have no one unit, are no measurements. */
static bool are_words(const struct tally *tally, uint64_t given)
{
    const uint64_t different = tally->values.distinct;
    return (tally->mixed_units || tally->counts[CELL_TEXT]) && !tally->overflowed &&
           different <= FEW_VALUES && 2 * different <= given;
}

enum column_kind snni_guess_kind(const struct survey *survey, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    const uint64_t *counts = tally->counts, given = tally_present(survey, tally) - counts[CELL_VAGUE];
    const uint64_t numbers = counts[CELL_NUMBER], quantities = counts[CELL_QUANTITY];
    if (!given)
        return counts[CELL_VAGUE] ? COLUMN_CATEGORY : COLUMN_NUMBER;
    if (counts[CELL_BOOLEAN] == tally_present(survey, tally))
        return COLUMN_BOOLEAN;
    if (counts[CELL_BOOLEAN] + numbers == given && numbers && tally->least >= 0 && tally->most <= 1)
        return COLUMN_NUMBER;
    if (numbers && numbers + tally->infinities == given)
        return COLUMN_NUMBER;
    if (counts[CELL_DATE] && are_typos(survey, column, given - counts[CELL_DATE], counts[CELL_DATE]))
        return COLUMN_DATE;
    if (quantities > numbers && are_words(tally, given))
        return COLUMN_CATEGORY;
    const bool measured =
        quantities && (tally->fractional || (!tally->mixed_units && !is_letter(*tally->unit)));
    if (measured || (quantities > numbers && !tally->mixed_units))
        return are_typos(survey, column, given - numbers - quantities, numbers + quantities) &&
                       counts[CELL_TEXT] <= given / 4
                   ? COLUMN_NUMBER
                   : COLUMN_CATEGORY;
    return numbers && are_typos(survey, column, given - numbers, numbers) ? COLUMN_NUMBER : COLUMN_CATEGORY;
}

/* More than half of the values differ; in a short table, all do. */
static bool seldom_repeats(const struct survey *survey, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    const uint64_t present = tally_present(survey, tally), different = tally->values.distinct;
    return different > FEW_VALUES ? 2 * different > present
                                  : different == present && present >= FEWEST_COUNTED;
}

enum drop_reason snni_guess_drop(const struct survey *survey, const struct columns *columns, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    const char *name = columns->at[column].name;
    const bool numbers = columns->at[column].kind == COLUMN_NUMBER,
               varied = tally->overflowed || seldom_repeats(survey, column);
    if (!tally_present(survey, tally))
        return DROP_EMPTY;
    if (numbers && !tally->breaks_count && tally->least >= 0 && tally->counts[CELL_NUMBER] == survey->rows &&
        survey->rows >= FEWEST_COUNTED)
        return DROP_COUNTER;
    const bool index = name && !*name && column == 0;
    const bool all_differ = is_listed(survey, column) && tally->values.distinct == survey->rows;
    if ((index || snni_name_hint(name) == HINT_IDENTIFIER) && (varied || all_differ) && !tally->fractional)
        return DROP_IDENTIFIER;
    if (columns->at[column].kind != COLUMN_CATEGORY || !varied)
        return KEPT;
    const bool code = !strchr(tally->word.text, ' ') && strpbrk(tally->word.text, "0123456789");
    return code && all_differ ? DROP_IDENTIFIER : tally->overflowed ? DROP_TOO_VARIED : DROP_FREE_TEXT;
}

/* ---- The target ---- */

static bool has_name(const struct columns *columns, const char *words)
{
    for (uint32_t i = 0; i < columns->width; i++)
        if (columns->at[i].name && snni_is_one_of(columns->at[i].name, words))
            return true;
    return false;
}

/* The last of the likeliest names. Beside an x and a z, y is a coordinate. */
static int32_t find_named_target(const struct survey *survey, const struct columns *columns)
{
    const bool coordinates = has_name(columns, "|x|") && has_name(columns, "|z|");
    int32_t found = ABSENT;
    enum name_hint best = HINT_ANSWER;
    for (uint32_t i = 0; i < columns->width; i++) {
        const struct column *column = &columns->at[i];
        enum name_hint hint = snni_name_hint(column->name);
        if (hint < HINT_ANSWER || column->role != ROLE_INPUT ||
            (coordinates && snni_is_one_of(column->name, "|y|")))
            continue;
        hint = snni_is_one_of(column->name, "|class|") ? HINT_TARGET
               : hint == HINT_TARGET                   ? HINT_CLASS
                                                       : hint;
        if (hint >= best && !(survey && is_constant(survey, i)))
            found = (int32_t)i, best = hint;
    }
    return found;
}

/* A table that ends in Y1, Y2 or target_1, target_2 has several. Returns the first of them. */
static int32_t find_numbered_targets(const struct survey *survey, const struct columns *columns)
{
    uint32_t first = columns->width;
    for (; first > 1 && columns->at[first - 1].name && is_candidate(&columns->at[first - 1]); first--) {
        char stem[MAX_NAME + 1];
        snni_fold(columns->at[first - 1].name, NAME_PUNCTUATION "0123456789", stem);
        if (!snni_is_one_of(stem, "|y|target|output|") || is_constant(survey, first - 1) ||
            columns->at[first - 1].kind == COLUMN_CATEGORY)
            break;
    }
    return columns->width - first >= 2 ? (int32_t)first : ABSENT;
}

static int32_t find_last(const struct survey *survey, const struct columns *columns)
{
    int32_t counter = ABSENT;
    for (uint32_t i = columns->width - 1; i > 0; i--) {
        const struct column *column = &columns->at[i];
        if (column->role != ROLE_INPUT || is_constant(survey, i))
            continue;
        if (column->reason == KEPT)
            return (int32_t)i;
        counter = counter == ABSENT && column->reason == DROP_COUNTER ? (int32_t)i : counter;
    }
    return counter;
}

const char *snni_guess_target(const struct survey *survey, struct columns *columns)
{
    const char *ground = "by name";
    int32_t first = find_numbered_targets(survey, columns);
    const bool several = first != ABSENT;
    bool image = false;
    if (first == ABSENT)
        first = find_named_target(survey, columns);
    if (first == ABSENT) {
        ground = "the end of the image that is no pixel";
        first = snni_guess_image_label(survey, columns, &image);
    }
    columns->settled |= image;
    if (first == ABSENT && !image) {
        ground = "the last that could be one";
        first = find_last(survey, columns);
    }
    if (first == ABSENT || snni_columns_count(columns, ROLE_INPUT) < 2)
        return NULL;
    for (uint32_t i = (uint32_t)first; i < (several ? columns->width : (uint32_t)first + 1); i++) {
        columns->at[i].role = ROLE_TARGET;
        columns->at[i].reason = KEPT;
    }
    return ground;
}

snn_task snni_guess_task(const struct survey *survey, const struct columns *columns, uint32_t column,
                         bool labelled)
{
    const struct tally *tally = &survey->tallies[column];
    const uint64_t different = tally->values.distinct, present = tally_present(survey, tally);
    if (has_categories(&columns->at[column]))
        return SNN_TASK_CLASSIFY;
    if (tally->fractional || tally->overflowed || columns->at[column].kind == COLUMN_DATE)
        return SNN_TASK_REGRESS;
    const bool repeats = 2 * different <= present, close = tally->most - tally->least < FEW_VALUES;
    if (labelled || snni_name_hint(columns->at[column].name) == HINT_CLASS)
        return repeats || close ? SNN_TASK_CLASSIFY : SNN_TASK_REGRESS;
    const bool codes =
        different <= FEW_VALUES && (repeats || (close && (different < present || different <= 2)));
    return codes ? SNN_TASK_CLASSIFY : SNN_TASK_REGRESS;
}

/* The outputs of a model that knows no task are classes, or else as many targets. */
static void count_targets(const struct columns *columns, uint32_t spare, struct schema *schema)
{
    const uint32_t given = snni_columns_count(columns, ROLE_TARGET);
    if (schema->task == SNN_TASK_NONE && !schema->target_names && !schema->source_width)
        schema->target_count = given ? given : spare == schema->class_count ? spare : 1;
}

void snni_guess_for_model(const struct survey *survey, struct columns *columns, struct schema *schema)
{
    for (uint32_t i = snni_columns_filled(columns); i < columns->width; i++)
        drop_column(&columns->at[i], DROP_EMPTY);
    const uint32_t spare = snni_columns_count(columns, ROLE_INPUT) - schema->column_count;
    struct column *first = &columns->at[0];
    count_targets(columns, spare - (first->role == ROLE_INPUT && first->name && !*first->name), schema);
    if (first->role == ROLE_INPUT && first->name &&
        (!*first->name || snni_name_hint(first->name) == HINT_IDENTIFIER) && (spare == 1 || spare == 2)) {
        drop_column(first, DROP_IDENTIFIER);
        columns->settled |= spare == 1 && schema->column_count >= FEWEST_PIXELS;
    }
    if (snni_columns_count(columns, ROLE_TARGET) || schema->target_count != 1)
        return;
    bool image;
    int32_t target = find_named_target(NULL, columns);
    if (target == ABSENT && survey && snni_columns_count(columns, ROLE_INPUT) == schema->column_count + 1 &&
        schema->task != SNN_TASK_REGRESS && !schema->ignored_count && survey->rows >= FEWEST_COUNTED) {
        target = snni_guess_image_label(survey, columns, &image);

        /* The model's own place for the label stands, unless the table has one value there throughout. */
        const bool placed = schema->source_width == snni_columns_filled(columns);
        if (target != ABSENT && placed &&
            !(is_constant(survey, schema->target_positions[0]) &&
              survey->tallies[target].most < 2 * schema->class_count))
            target = ABSENT;
    }
    if (target != ABSENT && !columns->settled) {
        columns->at[target].role = ROLE_TARGET;
        columns->settled = true;
    }
}
