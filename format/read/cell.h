/* What the text of one cell says: a number, a date, a word, or nothing. */
#ifndef SNN_FORMAT_READ_CELL_H
#define SNN_FORMAT_READ_CELL_H

#include "format/model/schema.h"

enum cell_kind {
    CELL_MISSING,  /* empty, NA, ? */
    CELL_VAGUE,    /* "none", "-": missing among numbers, but a word among words */
    CELL_NUMBER,   /* also -1.5e3, 1.234,5 and (12) */
    CELL_QUANTITY, /* $12, 12 kg */
    CELL_DATE,     /* in days since 1899-12-30, as spreadsheets count them */
    CELL_BOOLEAN,  /* true, false, yes, no */
    CELL_TEXT,
    CELL_KINDS
};

/* The ways of writing that settle what 1,234 and 01/02/2024 mean. Stored in files. */
enum convention {
    CONVENTION_POINT = 1, /* the decimal mark */
    CONVENTION_COMMA = 2,
    CONVENTION_DAY_FIRST = 4,
    CONVENTION_MONTH_FIRST = 8,
    CONVENTION_LONE_POINT = 16, /* short of any other sign, 1.234 is a fraction */

    CONVENTIONS_DECIMAL = CONVENTION_POINT | CONVENTION_COMMA,
    CONVENTIONS_DATE = CONVENTION_DAY_FIRST | CONVENTION_MONTH_FIRST,
};

#define ZONED_UNIT "UTC"

enum { SECONDS_A_DAY = 86400, DATE_TEXT_SIZE = 32 };

struct cell {
    enum cell_kind kind;
    double value;         /* NaN for a missing value or text */
    const char *text;     /* NULL for a number that was never text */
    uint8_t shows;        /* the convention that this cell proves */
    uint8_t needs;        /* the pair of conventions on which its value depends */
    bool ambiguous;       /* and neither was given, so the value is a guess */
    char unit[UNIT_SIZE]; /* of a quantity; ZONED_UNIT for a date that names its zone */
};

static inline struct cell number_cell(double value)
{
    return (struct cell){.kind = isnan(value)   ? CELL_MISSING
                                 : isinf(value) ? CELL_TEXT
                                                : CELL_NUMBER,
                         .value = isinf(value) ? NAN : value,
                         .text = isinf(value) ? "inf" : NULL};
}

static inline bool is_value(const struct cell *cell)
{
    return cell->kind == CELL_NUMBER || cell->kind == CELL_QUANTITY || cell->kind == CELL_DATE;
}

/* Whether text is infinity, as programs write it or as a number that is too large. Its cell is CELL_TEXT. */
bool snni_is_infinity(const char *text);

/* Whether text is one of the usual spellings of a missing value, such as NA. */
bool snni_is_usually_missing(const char *text);

/* `text` is clean and trimmed, ends in a NUL, and must outlive the cell. */
void snni_cell_read(const char *text, size_t length, unsigned conventions, struct cell *cell);

/* A stored name of a category or a class, as a cell that is never missing. */
struct cell snni_cell_of_name(const char *name);

/* Of each pair of conventions, the one that `first` has. Where it has neither, the one that `second` has. */
static inline unsigned prefer_conventions(unsigned first, unsigned second)
{
    const unsigned settled = (first & CONVENTIONS_DECIMAL ? CONVENTIONS_DECIMAL : 0) |
                             (first & CONVENTIONS_DATE ? CONVENTIONS_DATE : 0);
    return first | (second & ~settled);
}

/* Writes 2024-01-31, 2024-01-31 12:30:00.250000Z or, unless it is `dated`, 12:30:00. Returns `text`. */
const char *snni_spell_date(double days, bool dated, bool zoned, char text[DATE_TEXT_SIZE]);

/* The parts of snni_cell_read(). Each leaves the cell alone if the text is not of its kind. */
bool snni_read_number(const char *text, size_t length, unsigned conventions, struct cell *cell);
bool snni_read_dashed_zero(const char *text, size_t length,
                           struct cell *cell); /* as accountants write it: $- */
bool snni_read_date(const char *text, unsigned conventions, struct cell *cell);

#endif
