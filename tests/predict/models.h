/* Models for the predictor's tests, and their answers by the float64 reference. */
#ifndef SNN_TESTS_PREDICT_MODELS_H
#define SNN_TESTS_PREDICT_MODELS_H

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/model/model.h"
#include "tests/reference/problem.h"
#include "tests/support/embedding.h"

/* Biases and gains start at 0 and 1, which would hide their being left out. */
static inline snn_model *with_stirred_weights(snn_model *model, struct dice *dice)
{
    for (size_t i = 0; i < snn_model_parameters(model); i++)
        model->member.tensors[TENSOR_WEIGHTS][i] += dice_uniform(dice, -0.05, 0.05);
    return model;
}

static inline snn_model *parsed(const char *text)
{
    snn_model *model;
    ASSERT_OK(snn_model_parse(text, &model));
    return with_stirred_weights(model, &(struct dice){7});
}

static inline float *random_floats(size_t count, struct dice *dice)
{
    float *values = reference_allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = dice_uniform(dice, -1, 1);
    return values;
}

/* The graph's outputs for inputs that are scaled already. To be freed. */
static inline double *reference_outputs(const snn_model *model, const float *inputs, size_t rows)
{
    struct reference *reference = reference_create(&model->member.graph, SNN_LOSS_AUTO);
    for (size_t i = 0; i < reference->count; i++)
        reference->weights[i] = model->member.tensors[TENSOR_WEIGHTS][i];
    const struct examples examples = {.inputs = inputs,
                                      .pitch = model->member.graph.nodes[0].width,
                                      .rows = (uint32_t)rows,
                                      .count = (uint32_t)rows};
    double *outputs = reference_allocate(rows * snn_model_outputs(model), sizeof *outputs);
    reference_infer(reference, &examples, outputs);
    reference_free(reference);
    return outputs;
}

enum { TABLE_ROWS = 3, TABLE_COLUMNS = 3, TABLE_INPUTS = 5 };

/* A number far from zero, one of two colours, and a number with gaps; and the inputs that they become. */
static const double table_rows[TABLE_ROWS * TABLE_COLUMNS] = {1e9 + 1, 0, 8, 1e9 + 4, 1, NAN, NAN, -1, 0};
static const float table_inputs[TABLE_ROWS * TABLE_INPUTS] = {-0.5F, 1, 0, 1.5F, 0, 1,     0, 1,
                                                              0.25F, 1, 0, 0,    0, -0.5F, 0};

/* A regression on that table, whose answer is 1000 + 50 * the output. */
static inline snn_model *table_model(void)
{
    static const struct column_op ops[] = {
        {COLUMN_OP_SCALE, 0, 0, 1, 1e9 + 2, 0.5, .fill = 1e9 + 2},
        {COLUMN_OP_ONE_HOT, 1, 1, 2, 0, 1, .fill = -1},
        {COLUMN_OP_SCALE, 2, 3, 1, 2, 0.25, .fill = 3},
        {COLUMN_OP_MISSING, 2, 4, 1, 0, 1, .fill = 0},
    };
    snn_model *model = parsed("input 5\ndense 20 tanh\ndense 1\n");
    char *colours[] = {snni_duplicate_text("r\xc3\xb6t"), snni_duplicate_text("\"blue\"\\\n")};
    const struct schema_column columns[] = {
        {.name = snni_duplicate_text("time */ ?\?/")},
        {.name = snni_duplicate_text("colour"),
         .position = 1,
         .category_count = 2,
         .categories = snni_duplicate(colours, 2, sizeof *colours)},
        {.name = snni_duplicate_text("%s $ @"), .position = 2},
    };
    char *target = snni_duplicate_text("price");
    model->schema = (struct schema){
        .task = SNN_TASK_REGRESS,
        .column_count = TABLE_COLUMNS,
        .op_count = 4,
        .feature_count = TABLE_INPUTS,
        .target_count = 1,
        .columns = snni_duplicate(columns, TABLE_COLUMNS, sizeof *columns),
        .ops = snni_duplicate(ops, 4, sizeof *ops),
        .target_names = snni_duplicate(&target, 1, sizeof target),
        .target_scales = snni_duplicate(&(struct target_scale){1000, 50}, 1, sizeof(struct target_scale)),
    };
    return model;
}

#endif
