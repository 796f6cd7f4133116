/* How well keys rank the rows of the second of two classes above those of the first. */
#ifndef SNN_RUNTIME_EVALUATE_AUC_H
#define SNN_RUNTIME_EVALUATE_AUC_H

#include <snn.h>

/* What an exact area needs for each row, with the room that sorting takes. */
enum { AUC_ROW_BYTES = 32 };

/* Rows that share a key. */
struct tie {
    double key; /* first, for compare_doubles() */
    uint32_t rows[2];
};

/* Without a key for each row, keys that agree in their first 16 bits as floats count as tied. */
struct auc {
    struct tie *ties; /* to be freed */
    size_t count;
    bool exact;
};

snn_status snni_auc_open(struct auc *auc, size_t rows, bool exact);
void snni_auc_add(struct auc *auc, double key, bool second);

/* Sets `auc`, the chance that a row of the second class has the larger key, with a tie as half; and
 * `average_precision`, the mean over those rows of the precision from their key up. Both are NaN unless both
 * classes were seen. */
void snni_auc_finish(struct auc *auc, snn_target_scores *scores);

#endif
