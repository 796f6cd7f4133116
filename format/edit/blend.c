/* Moves one model's weights towards another's. */
#include <string.h>

#include "format/model/model.h"
#include "format/model/runs.h"

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return a && b ? memcmp(a, b, size) == 0 : a == b;
}

/* Whether a weight means the same in both. */
static snn_status check_alike(const snn_model *into, const snn_model *from)
{
    struct model_view a, b;
    TRY(snni_model_view(into, &a));
    TRY(snni_model_view(from, &b));
    bool same = a.graph->count == b.graph->count;
    for (uint32_t at = 0; same && at < a.graph->count; at++)
        same = snni_nodes_equal(&a.graph->nodes[at], &b.graph->nodes[at]);
    if (!same)
        return snni_fail(SNN_ERROR_MISMATCH, "models with different layers cannot be blended");
    if (stage_bytes(&a.stage) != stage_bytes(&b.stage) ||
        !same_bytes(a.stage.ops, b.stage.ops, stage_bytes(&a.stage)) ||
        !same_bytes(a.target_scales, b.target_scales, snn_model_outputs(into) * sizeof *a.target_scales))
        return snni_fail(SNN_ERROR_MISMATCH, "models that scale their columns differently cannot be blended; "
                                             "clone the model once it has its columns");
    return SNN_OK;
}

/* In doubles, so that both ends are exact and equal weights do not drift. */
static void blend(float *into, const float *from, size_t count, double share)
{
    for (size_t i = 0; i < count; i++)
        into[i] = (float)((1 - share) * into[i] + share * from[i]);
}

snn_status snn_model_blend(snn_model *into, const snn_model *from, double share)
{
    if (!into || !from || !(share >= 0 && share <= 1))
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_model_blend() needs two models and a share from 0 to 1");
    if (member_count(into) != member_count(from))
        return snni_fail(SNN_ERROR_MISMATCH, "a model of %u members cannot be blended into one of %u",
                         member_count(from), member_count(into));
    for (size_t i = 0; i < member_count(into); i++)
        TRY(check_alike(member_at(into, i), member_at(from, i)));
    for (size_t i = 0; i < member_count(into); i++) {
        struct member *member = &member_at(into, i)->member;
        blend(member->tensors[TENSOR_WEIGHTS], member_at(from, i)->member.tensors[TENSOR_WEIGHTS],
              snni_graph_parameters(&member->graph), share);
        member_at(into, i)->weights_given = true;
        snni_member_weights_written(member);
    }
    return snni_model_summarise(into);
}
