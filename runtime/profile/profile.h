/* Plans that are shown without being run, and what the timings of training and prediction share. */
#ifndef SNN_RUNTIME_PROFILE_PROFILE_H
#define SNN_RUNTIME_PROFILE_PROFILE_H

#include "runtime/plan/plan.h"

/* Checks the arguments of a public call, and clears *plan. */
snn_status snni_check_profile_call(const snn_model *model, size_t rows, snn_plan_info **plan);

/* Both are uniform in [-1, 1), and to be freed. NULL without memory. But a hash grid's inputs start at 0: it
 * would clamp the others into a few cells, which are quick to find. */
float *snni_random_floats(uint32_t key, size_t rows, size_t width);
float *snni_random_inputs(const snn_model *model, size_t rows, size_t width);

/* The model's recipe as `settings` change it, and what training by that asks of the planner. */
snn_status snni_request_without_data(const snn_model *model, const snn_settings *settings,
                                     struct recipe *recipe, struct request *request);

/* Describes the training program, or without one the inference program. `stage_microseconds` may be NULL. */
snn_status snni_describe_plan(const struct plan *plan, double microseconds, const double *stage_microseconds,
                              snn_plan_info **info);

/* Describes the plan for `request` on the device that a job of so many `operations` would get. */
snn_status snni_describe_request(const snn_model *model, const struct request *request,
                                 const snn_settings *settings, double operations, double microseconds,
                                 snn_plan_info **info);

#endif
