/* The most that a table may have. */
#ifndef SNN_FORMAT_READ_LIMITS_H
#define SNN_FORMAT_READ_LIMITS_H

#include <stdint.h>

enum {
    MAX_ROWS = INT32_MAX,
    MAX_COLUMNS = 200000,
    MAX_NAME = 1024,    /* bytes in the name of a column, a category or a class */
    MAX_CELL = 1 << 16, /* bytes */
    MAX_LINE = 1 << 23,
};

#endif
