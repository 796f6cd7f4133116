/* Turns a dataset's rows into a network's inputs and targets, unless they already are those. */
#include "format/dataset/encode.h"

#include <stdlib.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"

/* A kernel's value * scale + shift is in float32, and a shift of this many deviations cancels four bits. */
enum { LARGEST_SHIFT = 16 };

static bool may_pass_verbatim(const struct links *links, const struct schema *schema)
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

static snn_status copy_schema(struct encoder *encoder, const struct schema *schema)
{
    const struct links *links = &encoder->links;
    encoder->pitch = schema->feature_count ? schema->feature_count : links->inputs;
    encoder->verbatim = may_pass_verbatim(links, schema);
    encoder->bytes = encoder->verbatim && links->at[0].column->size == 1;
    encoder->scale = snni_allocate(encoder->pitch, sizeof(float));
    encoder->shift = snni_allocate(encoder->pitch, sizeof(float));
    encoder->features = snni_allocate(encoder->pitch, sizeof *encoder->features);
    encoder->target_scales = snni_allocate(links->targets, sizeof *encoder->target_scales);
    if (!encoder->scale || !encoder->shift || !encoder->features || !encoder->target_scales)
        return SNN_ERROR_MEMORY;

    for (uint32_t i = 0; i < encoder->pitch; i++) {
        const struct feature plain = {i, FEATURE_NUMBER, .scale = 1};
        const struct feature feature = schema->feature_count ? schema->features[i] : plain;
        encoder->features[i] = feature;
        encoder->scale[i] = encoder->verbatim ? (float)feature.scale : 1;
        encoder->shift[i] = encoder->verbatim ? (float)(-feature.offset * feature.scale) : 0;
    }
    for (uint32_t i = 0; i < links->targets; i++)
        encoder->target_scales[i] =
            schema->target_scales ? schema->target_scales[i] : (struct target_scale){.scale = 1};
    return SNN_OK;
}

static snn_status find_weights(struct encoder *encoder, const snn_dataset *data)
{
    for (uint32_t i = 0; i < data->columns.width && !encoder->weight; i++)
        if (data->columns.at[i].role == ROLE_WEIGHT)
            encoder->weight = &data->columns.at[i];
    if (!encoder->weight)
        return SNN_OK;
    struct scan scan;
    snni_scan_open(&scan, data, all_rows(data), SCAN_ANSWERS);
    while (scan_next(&scan))
        encoder->mean_weight += stored_value(&scan.record, encoder->weight) / (double)data->rows;
    return snni_scan_close(&scan);
}

snn_status snni_encoder_open(struct encoder *encoder, const snn_dataset *data, const struct schema *schema,
                             const snn_settings *settings)
{
    *encoder = (struct encoder){0};
    struct schema wanted = *schema;
    wanted.column_count = schema->column_count ? schema->column_count : data->inputs;
    wanted.target_count = schema->target_count ? schema->target_count : (uint32_t)larger(data->targets, 1);
    TRY(snni_links_create(data, &wanted, true, settings, &encoder->links));
    TRY(copy_schema(encoder, &wanted));
    return find_weights(encoder, data);
}

void snni_encoder_free(struct encoder *encoder)
{
    snni_links_free(&encoder->links);
    free(encoder->scale);
    free(encoder->shift);
    free(encoder->features);
    free(encoder->target_scales);
    *encoder = (struct encoder){0};
}

/* The features of a column are usually neighbours, so its value is read once. */
void snni_encode_inputs(const struct encoder *encoder, const struct record *record, float *inputs)
{
    double value = 0;
    for (uint32_t i = 0; i < encoder->pitch; i++) {
        const struct feature *feature = &encoder->features[i];
        if (i == 0 || feature->column != feature[-1].column)
            value = linked_value(&encoder->links.at[feature->column], record);
        inputs[i] = feature_value(feature, value);
    }
}

void snni_encode_targets(const struct encoder *encoder, const struct record *record, float *targets)
{
    const struct links *links = &encoder->links;
    for (uint32_t i = 0; i < links->targets; i++) {
        const struct target_scale unit = encoder->target_scales[i];
        targets[i] =
            (float)((linked_value(&links->at[links->inputs + i], record) - unit.offset) / unit.scale);
    }
}

float snni_encode_weight(const struct encoder *encoder, const struct record *record)
{
    if (!encoder->weight)
        return 1;
    return encoder->mean_weight > 0 ? (float)(stored_value(record, encoder->weight) / encoder->mean_weight)
                                    : 0;
}

/* A model's target may be a column that the dataset took for an input. */
enum scanned snni_answer_blocks(const struct encoder *encoder)
{
    const struct links *links = &encoder->links;
    for (uint32_t i = 0; i < links->targets; i++)
        if (block_of(links->at[links->inputs + i].column) == BLOCK_INPUTS)
            return SCAN_ALL;
    return SCAN_ANSWERS;
}
