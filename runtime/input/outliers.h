/* Tells mistakes among a column's values from a long tail, in fixed memory. */
#ifndef SNN_RUNTIME_INPUT_OUTLIERS_H
#define SNN_RUNTIME_INPUT_OUTLIERS_H

#include <snn.h>

enum { TAIL_LENGTH = 48 };

/* The largest distinct values, in falling order, each with the first row that has it. */
struct tail {
    uint32_t count, rows; /* the latter of the whole column */
    struct extreme {
        double value;
        uint32_t row, repeats;
    } at[TAIL_LENGTH];
};

/* Starts as {0}. The low tail holds negated values. */
struct tails {
    struct tail low, high;
};

struct outliers {
    double least, most;   /* all values from the one to the other are sound, and the rest wild */
    bool found;           /* whether any is wild */
    struct extreme first; /* the outermost wild value, if so */
};

void snni_tails_add(struct tails *tails, double value, uint32_t row);
struct outliers snni_find_outliers(const struct tails *tails);

#endif
