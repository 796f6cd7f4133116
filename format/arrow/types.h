/* What Arrow's format strings say about a column. */
#ifndef SNN_FORMAT_ARROW_TYPES_H
#define SNN_FORMAT_ARROW_TYPES_H

#include <stdbool.h>

#include "format/arrow/abi.h"

enum arrow_kind {
    ARROW_OTHER, /* that snn does not read */
    ARROW_NULL,
    ARROW_BOOLEAN,
    ARROW_SIGNED,
    ARROW_UNSIGNED,
    ARROW_FLOAT,
    ARROW_DECIMAL,
    ARROW_STRING,
    ARROW_STRING_VIEW,
    ARROW_DATE, /* with or without a time of day */
    ARROW_TIME,
    ARROW_DURATION,
};

enum { LARGEST_DECIMAL = 32 /* bytes */ };

struct arrow_type {
    enum arrow_kind kind;
    uint32_t size;       /* in bytes, of a value or of a string's offset */
    int32_t scale;       /* a decimal's digits after its point */
    uint32_t per_second; /* ticks; 0 if they are days */
    bool zoned;
};

struct arrow_field {
    struct arrow_type type;
    struct arrow_type index; /* into a dictionary of `type`; of size 0 if the values stand in the column */
    const char *other;       /* for ARROW_OTHER, what the column holds: "lists" */
};

struct arrow_field snni_arrow_field(const struct ArrowSchema *schema);

/* Whether a schema's metadata has this key. */
bool snni_arrow_has_key(const struct ArrowSchema *schema, const char *key);

#endif
