/* Which of a network's weights can be rounded to int8 without a look at any data. */
#ifndef SNN_FORMAT_EDIT_QUANTIZE_H
#define SNN_FORMAT_EDIT_QUANTIZE_H

#include "format/model/model.h"

/* Whether a node is a dense layer that one scale for each unit does justice to. */
bool snni_suits_int8(const struct model_view *view, uint32_t node);

/* Tells of the dense layers of a model that do not. */
void snni_notice_unsuited(const snn_model *model, const snn_settings *settings);

/* Whether the value of node `source` reaches node `taker` with no weights on the way. */
bool snni_takes_unweighted(const struct graph *graph, uint32_t taker, uint32_t source);

#endif
