/* Sets of cells, told apart by their spelling. Only true, false, yes and no are the same in any case. */
#ifndef SNN_FORMAT_DATASET_DICTIONARY_H
#define SNN_FORMAT_DATASET_DICTIONARY_H

#include "format/read/cell.h"
#include "format/read/text.h"

enum { ABSENT = -1 };

/* Always snni_fold(). It comes with a table, so that a program which reads none does not link it. */
typedef void fold_fn(const char *text, const char *ignored, char folded[MAX_NAME + 1]);

struct entry {
    char *name; /* as it was written */
    bool plain; /* it is the entry of its number where that comes without text, as from an array */
    enum cell_kind kind;
    double value;
    uint64_t uses; /* the owner's to count */
    int32_t index; /* and to set */
};

/* Starts as {0}. */
struct dictionary {
    uint32_t count, capacity;
    uint32_t distinct;     /* the count, with all spellings of a number as one */
    struct entry *entries; /* in the order of their coming */
    uint32_t *slots;       /* [2 * capacity]: an entry from 1, or 0 */
};

struct entry *snni_dictionary_find(const struct dictionary *dictionary, const struct cell *cell);

/* For a cell that is not there yet. */
snn_status snni_dictionary_add(struct dictionary *dictionary, const struct cell *cell, int32_t index);

/* Lists the names by value if all are numbers or all are booleans, or else by their bytes, and makes each
 * entry's index its place in the list. Given `fold`, some entries share the place and the name of the one
 * that is used most: words that differ only in case, spaces or a final dot, and where there are no words,
 * spellings of one number. */
snn_status snni_dictionary_list(struct dictionary *dictionary, fold_fn *fold, char ***names, uint32_t *count);

void snni_dictionary_free(struct dictionary *dictionary);

/* The known classes or categories of a model. */
struct lexicon {
    struct dictionary exact, loose;
    fold_fn *fold;
    bool codes; /* some names are equal as doubles, so a number is known only by its spelling */
};

snn_status snni_lexicon_build(struct lexicon *lexicon, char *const *names, uint32_t count, fold_fn *fold);
void snni_lexicon_free(struct lexicon *lexicon);

/* The place of a cell among the names, or ABSENT. Unless they are codes, 1.0 finds 1. Sets `loosely` if it is
 * just one of them but for spaces, letter case or a final dot, or as yes is true and 1, or as the same date,
 * or as the float that is nearest to a fraction. */
int32_t snni_lexicon_find(const struct lexicon *lexicon, const struct cell *cell, bool *loosely);

#endif
