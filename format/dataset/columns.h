/* The columns of a table: what they are called, what they hold, and what they are for. */
#ifndef SNN_FORMAT_DATASET_COLUMNS_H
#define SNN_FORMAT_DATASET_COLUMNS_H

#include "format/dataset/dictionary.h"
#include "format/model/settings.h"
#include "format/read/limits.h"

enum {
    MAX_CATEGORIES = 1 << 20, /* of one input column */
    MAX_CLASSES = 10000,
    SHORT_LIST = 1000,           /* of a column's categories or classes */
    MAX_LISTED = 1 << 19,        /* those within a short list, summed over the columns */
    MAX_LISTED_BYTES = 16 << 20, /* of all those */
    LONG_LISTS_FACTOR = 4,       /* the rest may be so many times as many, and as large */
    FEWEST_PIXELS = 64,          /* of what may be taken for an image */
    BRIGHT_PIXEL = 64,           /* bytes that all stay under this are counts or codes, not pixels */
};

/* These three are stored in files. */
enum column_kind { COLUMN_NUMBER, COLUMN_DATE, COLUMN_CATEGORY, COLUMN_BOOLEAN, COLUMN_KINDS };
enum column_role { ROLE_INPUT, ROLE_TARGET, ROLE_WEIGHT, ROLE_DROPPED, COLUMN_ROLES };
enum drop_reason {
    KEPT,
    DROP_ASKED,
    DROP_EMPTY,
    DROP_COUNTER,
    DROP_IDENTIFIER,
    DROP_FREE_TEXT,
    DROP_TOO_VARIED,
    DROP_IGNORED, /* the model's own data had it, and left it out */
    DROP_UNKNOWN, /* the model has never seen it */
    DROP_SPLITS,  /* --group or --time names it, so its values are stored all the same */
    DROP_REASONS
};

struct column {
    char *name; /* NULL where the table has no header */
    enum column_kind kind;
    enum column_role role;
    enum drop_reason reason;
    uint32_t size;   /* of a stored value: a byte, a float or a double; 0 if none is stored */
    uint32_t offset; /* of that value in its row of the inputs, or of the answers */
    uint64_t missing;
    uint32_t category_count;
    char **categories; /* a stored value is a place in this list */
    char unit[UNIT_SIZE];
};

struct columns {
    char *file; /* what messages call the table */
    uint32_t width;
    struct column *at;
    fold_fn *fold;     /* by which names are compared; NULL for a program's arrays, which have none */
    bool labels_apart; /* the targets came from another file or array */
    bool settled;      /* the roles are more than a guess, so they may bind the table to a model */
    bool arrays;       /* of a program, which gives the inputs and classes as the model counts them */
};

static inline bool has_categories(const struct column *column)
{
    return column->kind == COLUMN_CATEGORY || column->kind == COLUMN_BOOLEAN;
}

/* Counts inputs that are all bytes, by their greatest values. Starts as {0}. */
struct brightness {
    size_t inputs, bright, dim;
};

static inline void add_brightness(struct brightness *brightness, double most)
{
    brightness->inputs++;
    brightness->bright += most >= BRIGHT_PIXEL;
    brightness->dim += most > 0 && most < BRIGHT_PIXEL;
}

/* A survey has many small codes, and only an age or two that is bright. */
static inline bool are_pixels(struct brightness brightness)
{
    return brightness.inputs >= FEWEST_PIXELS && 2 * brightness.bright > brightness.dim;
}

static inline void drop_column(struct column *column, enum drop_reason reason)
{
    column->role = ROLE_DROPPED;
    column->reason = reason;
}

snn_status snni_columns_create(struct columns *columns, const char *file, size_t width);
void snni_columns_free(struct columns *columns);
uint32_t snni_columns_count(const struct columns *columns, enum column_role role);

/* The width without the empty columns at the end, which a delimiter too many leaves. */
uint32_t snni_columns_filled(const struct columns *columns);

/* Completes "it is left out because ...". */
const char *snni_drop_reason(enum drop_reason reason);

/* `column 3 ("age")`, to be used in place. */
struct column_title {
    char text[96];
};

struct column_title snni_column_title(const struct columns *columns, uint32_t index);

#endif
