/* One pass over a table that finds out what each column holds, in memory that does not grow with the rows. */
#ifndef SNN_FORMAT_GUESS_SURVEY_H
#define SNN_FORMAT_GUESS_SURVEY_H

#include "format/dataset/dictionary.h"
#include "format/guess/table.h"

enum { FEW_VALUES = 20 /* a column with more different numbers holds measurements, not codes */ };

/* What a pass is asked to do for a column. */
struct request {
    unsigned conventions;
    uint32_t room; /* for different values */
    bool listed;   /* its numbers and dates go into the dictionary too, as its words always do */
    bool strict;   /* running out of room is an error at once */
    bool literal;  /* every spelling is a category of its own */
    bool recurs;   /* its words do repeat, though only after very many, as in a table sorted by day */
    bool numbered; /* it holds numbered classes, among which "-" and its like are missing */
};

/* Of the values in dictionaries. An array of two has those within a SHORT_LIST, and then those past it. */
struct listing {
    size_t count, bytes;
};

struct tally {
    uint64_t counts[CELL_KINDS];
    uint64_t infinities; /* among the texts */
    double least, most;
    double largest_bare;      /* in magnitude, of the numbers without a unit */
    bool fractional, inexact; /* some value is not whole; is not a float */
    bool breaks_count;        /* the values are not 0, 1, 2, ... or 1, 2, 3, ... */
    bool overflowed;          /* the dictionary lacks some values */
    bool paused;              /* no word had repeated, so the dictionary takes no new ones */
    uint64_t late_repeats;    /* of its words, since then */
    bool mixed_units;
    bool zoned; /* some timestamp names its zone */
    char unit[UNIT_SIZE];
    unsigned shows, needs;
    struct dictionary values;
    struct listing listed[2];
    struct located_cell word, quantity, date,
        ambiguous; /* the first of each; of quantities, the first in a second unit */
};

struct survey {
    uint32_t width;
    uint64_t rows;
    unsigned shows;
    struct listing listed[2]; /* in the dictionaries of all columns */
    struct request *requests;
    struct tally *tallies;
};

/* The requests start out as those that most tables need. */
snn_status snni_survey_create(struct survey *survey, const struct table *table);
void snni_survey_free(struct survey *survey);

/* Reads all the rows, and reads them again if they show other conventions than were assumed, or words that
 * recur. */
snn_status snni_survey_run(struct survey *survey, struct table *table);

/* A cell of the table's present row, as the requests have it read. */
static inline void survey_cell(const struct survey *survey, const struct table *table, uint32_t column,
                               struct cell *cell)
{
    const struct request *request = &survey->requests[column];
    snni_table_cell(table, column, request->conventions, cell);
    if (cell->kind == CELL_VAGUE && request->numbered)
        cell->kind = CELL_MISSING;
}

/* Cells that are not missing. */
static inline uint64_t tally_present(const struct survey *survey, const struct tally *tally)
{
    return survey->rows - tally->counts[CELL_MISSING];
}

/* Whether the dictionary holds every value of the column. */
static inline bool is_listed(const struct survey *survey, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    const uint64_t *counts = tally->counts;
    const bool only_words = !counts[CELL_NUMBER] && !counts[CELL_QUANTITY] && !counts[CELL_DATE];
    return !tally->overflowed && (survey->requests[column].listed || only_words);
}

static inline bool is_constant(const struct survey *survey, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    return is_listed(survey, column) ? tally->values.distinct <= 1
                                     : tally->least == tally->most && !tally->counts[CELL_TEXT];
}

#endif
