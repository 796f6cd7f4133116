/* Fits a schema to a dataset, and turns datasets into what a network trains on. */
#ifndef SNN_FORMAT_TABLE_ENCODE_H
#define SNN_FORMAT_TABLE_ENCODE_H

#include "format/model/schema.h"
#include "format/model/settings.h"

/* Fits scaling, categories and the filling of gaps on the listed rows alone; NULL lists all. */
snn_status snni_schema_fit(const snn_dataset *data, const uint32_t *rows, size_t count, enum scaling scale,
                           struct schema *schema);

/* Input i of a row is inputs[row * pitch + i] * scale[i] + shift[i]. May borrow from the dataset. */
struct encoded {
    size_t rows, pitch;
    const void *inputs; /* bytes or floats */
    bool bytes;
    float *scale, *shift; /* [feature_count] */
    float *targets;       /* [rows][target_count], scaled; or a class a row, -1 if the model lacks it */
    float *weights;       /* [rows], or NULL if the data has no column of weights */
    void *owned_inputs;
};

/* Binds columns and classes by name. SNN_ERROR_MISMATCH names what does not bind. A new class is a notice. */
snn_status snni_encode(const snn_dataset *data, const struct schema *schema, const snn_settings *settings,
                       struct encoded *encoded);
void snni_encoded_free(struct encoded *encoded);

/* Predictions pass over a column that the model does not know. To training it is SNN_ERROR_MISMATCH. */
snn_status snni_check_no_new_inputs(const snn_dataset *data, const struct schema *schema);

/* The class of a row, as its place among the dataset's own classes. */
uint32_t snni_dataset_class_of(const snn_dataset *data, size_t row);

/* The absolute path that the dataset was loaded from, or NULL for a pipe or arrays. */
const char *snni_dataset_path(const snn_dataset *data);

#endif
