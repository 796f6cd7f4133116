/* Turns a dataset into a network's inputs and targets, in place where its rows already are those. */
#include "format/table/encode.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/table/link.h"

/* A kernel's value * scale + shift is in float32, and a shift of this many deviations cancels four bits. */
enum { LARGEST_SHIFT = 16 };

static bool may_borrow(const struct links *links, const struct schema *schema)
{
    const uint32_t size = links->at[0].column->size;
    if (size == sizeof(double) || links->data->pitch[BLOCK_INPUTS] != (size_t)size * links->inputs ||
        (schema->feature_count && schema->feature_count != links->inputs))
        return false;
    for (uint32_t i = 0; i < links->inputs; i++) {
        const struct link *link = &links->at[i];
        const struct column *column = link->column;
        if (column->role != ROLE_INPUT || column->size != size || column->offset != i * size ||
            column->missing || link->meanings || link->lexicon.exact.count)
            return false;
    }
    for (uint32_t i = 0; i < schema->feature_count; i++) {
        const struct feature *feature = &schema->features[i];
        if (feature->kind != FEATURE_NUMBER || feature->column != i || !isnormal((float)feature->scale) ||
            (size > 1 && fabs(feature->offset * feature->scale) > LARGEST_SHIFT))
            return false;
    }
    return true;
}

static void borrow_inputs(const struct links *links, const struct schema *schema, struct encoded *encoded)
{
    encoded->inputs = links->data->blocks[BLOCK_INPUTS];
    encoded->bytes = links->at[0].column->size == 1;
    for (uint32_t i = 0; i < schema->feature_count; i++) {
        encoded->scale[i] = (float)schema->features[i].scale;
        encoded->shift[i] = (float)(-schema->features[i].offset * schema->features[i].scale);
    }
}

/* `raw` has room for a row's values. */
static snn_status encode_inputs(const struct links *links, const struct schema *schema, double *raw,
                                struct encoded *encoded)
{
    float *inputs = snni_resize(NULL, encoded->rows, encoded->pitch * sizeof *inputs);
    encoded->inputs = encoded->owned_inputs = inputs;
    if (!inputs)
        return SNN_ERROR_MEMORY;
    for (size_t row = 0; row < encoded->rows; row++, inputs += encoded->pitch) {
        snni_links_read(links, row, 0, links->inputs, raw);
        for (uint32_t i = 0; i < encoded->pitch; i++) {
            const struct feature plain = {i, FEATURE_NUMBER, .scale = 1};
            const struct feature *feature = schema->feature_count ? &schema->features[i] : &plain;
            inputs[i] = feature_value(feature, raw[feature->column]);
        }
    }
    return SNN_OK;
}

static void encode_targets(const struct links *links, const struct schema *schema, double *raw,
                           float *targets)
{
    const struct target_scale *scales = schema->target_scales;
    for (size_t row = 0; row < links->data->rows; row++) {
        snni_links_read(links, row, links->inputs, links->targets, raw);
        for (uint32_t i = 0; i < links->targets; i++)
            *targets++ = (float)(scales ? (raw[i] - scales[i].offset) / scales[i].scale : raw[i]);
    }
}

/* Weights are brought to a mean of 1, so that their unit does not act as a learning rate. */
static snn_status encode_weights(const snn_dataset *data, struct encoded *encoded)
{
    const struct column *column = data->columns.at, *end = column + data->columns.width;
    while (column < end && column->role != ROLE_WEIGHT)
        column++;
    if (column == end)
        return SNN_OK;
    encoded->weights = snni_allocate(data->rows, sizeof *encoded->weights);
    if (!encoded->weights)
        return SNN_ERROR_MEMORY;
    double mean = 0;
    for (size_t row = 0; row < data->rows; row++)
        mean += stored_value(data, column, row) / (double)data->rows;
    for (size_t row = 0; row < data->rows && mean > 0; row++)
        encoded->weights[row] = (float)(stored_value(data, column, row) / mean);
    return SNN_OK;
}

static snn_status encode(const struct links *links, const struct schema *schema, double *raw,
                         struct encoded *encoded)
{
    encoded->rows = links->data->rows;
    encoded->pitch = schema->feature_count ? schema->feature_count : links->inputs;
    encoded->scale = snni_allocate(encoded->pitch, sizeof(float));
    encoded->shift = snni_allocate(encoded->pitch, sizeof(float));
    encoded->targets = snni_allocate(encoded->rows, links->targets * sizeof(float));
    if (!raw || !encoded->scale || !encoded->shift || !encoded->targets)
        return SNN_ERROR_MEMORY;
    for (size_t i = 0; i < encoded->pitch; i++)
        encoded->scale[i] = 1;
    if (may_borrow(links, schema))
        borrow_inputs(links, schema, encoded);
    else
        TRY(encode_inputs(links, schema, raw, encoded));
    encode_targets(links, schema, raw, encoded->targets);
    return encode_weights(links->data, encoded);
}

snn_status snni_encode(const snn_dataset *data, const struct schema *schema, const snn_settings *settings,
                       struct encoded *encoded)
{
    *encoded = (struct encoded){0};
    struct schema wanted = *schema;
    wanted.column_count = schema->column_count ? schema->column_count : data->inputs;
    wanted.target_count = schema->target_count ? schema->target_count : (uint32_t)larger(data->targets, 1);
    struct links links;
    double *raw = NULL;
    snn_status status = snni_links_create(data, &wanted, true, settings, &links);
    if (status == SNN_OK) {
        raw = snni_allocate(larger(links.inputs, links.targets), sizeof *raw);
        status = encode(&links, &wanted, raw, encoded);
    }
    free(raw);
    snni_links_free(&links);
    if (status != SNN_OK)
        snni_encoded_free(encoded);
    return status;
}

void snni_encoded_free(struct encoded *encoded)
{
    free(encoded->scale);
    free(encoded->shift);
    free(encoded->targets);
    free(encoded->weights);
    free(encoded->owned_inputs);
    *encoded = (struct encoded){0};
}
