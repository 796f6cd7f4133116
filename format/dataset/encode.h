/* Turns the rows of a dataset into what a network trains on. */
#ifndef SNN_FORMAT_DATASET_ENCODE_H
#define SNN_FORMAT_DATASET_ENCODE_H

#include "format/dataset/link.h"
#include "format/dataset/scan.h"
#include "format/model/schema.h"
#include "format/model/settings.h"
#include "kernels/step.h"

/* Records the table in a schema that has the positions of its inputs and targets: its width and conventions,
 * and the names of its columns. An input that has a name keeps it. */
snn_status snni_schema_describe_source(const snn_dataset *data, struct schema *schema);

/* The same for a schema that was not fitted to a table, with the positions that `links` found. */
snn_status snni_schema_take_source(const struct links *links, struct schema *schema);

/* How rows are held for a back end. Whichever it is, a row is `pitch` values of one type. */
enum row_form {
    ROWS_VERBATIM, /* the dataset's own; input i is value i * scale[i] + shift[i] */
    ROWS_RAW,      /* the model's columns, with a category as its index; the gather runs the input stage */
    ROWS_ENCODED,  /* the network's inputs */
};

/* Borrows the dataset, not the schema. */
struct encoder {
    struct links links;
    struct input_stage stage; /* always with operations, which are its own */
    struct row_set folded;    /* borrowed; the rows that the stage's lookups have versions for, if any */
    enum row_form form;
    enum value_type type;
    uint32_t pitch;
    float *scale, *shift; /* [pitch] for ROWS_VERBATIM, else NULL */
    bool reconstructs;    /* the targets are the network's inputs */
    uint32_t targets;     /* that snni_encode_targets() writes */
    struct target_scale *target_scales;
};

/* Binds columns and classes by name. SNN_ERROR_MISMATCH names what does not bind. A new class is a notice.
 * An encoder is to be freed even after a failure. */
snn_status snni_encoder_open(struct encoder *encoder, const snn_dataset *data, const struct schema *schema,
                             const snn_settings *settings);
void snni_encoder_free(struct encoder *encoder);

/* Writes the scan's present row in the encoder's form. Not for ROWS_VERBATIM, which are copied. */
void snni_encode_inputs(const struct encoder *encoder, const struct scan *scan, void *row);

/* Writes the scaled targets; or the class, which is -1 if the model lacks it. */
void snni_encode_targets(const struct encoder *encoder, const struct record *record, float *targets);

/* The blocks that the targets and the weight lie in. */
enum scanned snni_answer_blocks(const struct encoder *encoder);

/* Predictions pass over a column that the model does not know. To training it is SNN_ERROR_MISMATCH. */
snn_status snni_check_no_new_inputs(const snn_dataset *data, const struct schema *schema);

#endif
