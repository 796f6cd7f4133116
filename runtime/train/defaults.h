/* The networks and the recipes that a dataset gets unattended. */
#ifndef SNN_RUNTIME_TRAIN_DEFAULTS_H
#define SNN_RUNTIME_TRAIN_DEFAULTS_H

#include "format/model/model.h"
#include "runtime/settings/shape.h"

/* A model whose input and output widths are still open. */
snn_status snni_default_model(const snn_dataset *data, const snn_settings *settings, snn_model **model);

/* What `members` says; else 1 if a shape is given, and otherwise `usual`. */
uint32_t snni_members_asked(const snn_settings *settings, uint32_t usual);

/* Has each member validated on a fold of its own, unless the settings or the data rule that out. */
void snni_deal_folds(snn_model *model, const snn_dataset *data, const snn_settings *settings);

/* Members of models whose seeds are neighbours share none. */
static inline uint64_t snni_member_seed(uint64_t seed, uint32_t member)
{
    return seed + ((uint64_t)member << 32);
}

/* `settings` with a member's seed. It borrows their text, and only the first member's gives notices. */
snn_settings snni_member_settings(const snn_settings *settings, uint32_t member);

/* Whether the rule could have chosen the recipe's learning rate. */
bool snni_has_default_rate(const struct recipe *recipe);

#endif
