/* A predictor's copy of the schema: raw columns to the network's inputs, and its outputs to answers. */
#ifndef SNN_RUNTIME_PREDICT_SCALING_H
#define SNN_RUNTIME_PREDICT_SCALING_H

#include "format/model/model.h"
#include "runtime/predict/workspace.h"

struct scaler {
    const struct cpu_kernels *kernels;
    size_t columns, inputs, outputs;
    struct input_stage stage;
    bool only_scales, scales_targets;
    struct column_op *ops;         /* room for those of the stage, with their tables */
    size_t stage_room;             /* in bytes */
    double *offset, *scale, *fill; /* their constants again, for a stage that only scales */
    float *limit;
    struct target_scale *target_scales;
};

/* The caller's rows, of either type. */
struct raw_inputs {
    const float *floats;
    const double *doubles;
};

struct raw_outputs {
    float *floats;
    double *doubles;
    uint32_t averaged; /* they hold the mean of so many members' answers, which the next are to join */
};

/* Leaves room for a schema even if the model has none yet, as training may give it one. */
void snni_scaler_build(struct scaler *scaler, const struct model_view *view,
                       const struct cpu_kernels *kernels, struct workspace *workspace);
snn_status snni_scaler_load(struct scaler *scaler, const struct model_view *view);

/* Both move `rows` rows, which start at row `first` of the caller's. The network's lie `pitch` floats apart.
 */
void snni_scale_inputs(const struct scaler *scaler, struct raw_inputs raw, size_t first, size_t rows,
                       float *inputs, size_t pitch);
void snni_scale_outputs(const struct scaler *scaler, const float *outputs, size_t pitch, size_t first,
                        size_t rows, const struct raw_outputs *raw);

#endif
