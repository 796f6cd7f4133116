#include "runtime/exchange/c/integer/model.h"

#include <stdlib.h>

#include "format/base/memory.h"

static struct target_scale scale_of(const struct int_member *member, size_t output)
{
    const struct target_scale *scales = member->source->view.target_scales;
    struct target_scale scale = scales ? scales[output] : (struct target_scale){.scale = 1};
    scale.scale *= member->values[member->source->program->output].unit;
    return scale;
}

/* The fewest decimals that tell one count of the last value from the next, or else as many as fit. */
static struct int_column output_column(struct target_scale scale)
{
    const double step = fabs(scale.scale), reach = fabs(scale.offset) + step * LARGEST_COUNT;
    struct int_column column = {.per_unit = 1};
    while (column.decimals < MOST_DECIMALS && step > 0 && step * column.per_unit < 1)
        set_decimals(&column, column.decimals + 1);
    while (column.decimals > -MOST_DECIMALS && reach * column.per_unit > LARGEST_ANSWER)
        set_decimals(&column, column.decimals - 1);
    return column;
}

/* The first member sets the outputs' units. */
static void add_answer(const struct int_model *model, const struct int_member *member, size_t index)
{
    const size_t last = member->values[member->source->program->output].at;
    snni_int_begin(member->program, (struct int_entry){INT_ANSWER, last, index, .width = model->outputs});
    for (size_t i = 0; i < model->outputs; i++) {
        const struct target_scale scale = scale_of(member, i);
        struct int_column *column = &model->columns[model->inputs + i];
        if (index == 0)
            *column = output_column(scale);
        snni_int_factor(member->program, scale.scale * column->per_unit);
        snni_int_long(member->program, scale.offset * column->per_unit);
    }
}

static snn_status add_member(const struct int_model *model, struct int_member *member, size_t index,
                             const struct links *data, size_t most)
{
    member->input_units = snni_allocate(member->source->program->inputs, sizeof *member->input_units);
    if (!member->input_units)
        return SNN_ERROR_MEMORY;
    TRY(snni_int_observe(member, data, most));
    snni_int_place_values(member);
    snni_int_add_input_stage(member);
    TRY(snni_int_add_network(member));
    add_answer(model, member, index);
    return SNN_OK;
}

snn_status snni_int_model_make(struct int_model *model, const struct c_export *job, const struct links *data,
                               size_t most)
{
    for (size_t i = 0; i < job->count; i++)
        TRY(snni_int_check_network(&job->members[i]));
    model->inputs = snn_model_inputs(job->model);
    model->outputs = snn_model_outputs(job->model);
    model->columns = snni_allocate(model->inputs + model->outputs, sizeof *model->columns);
    model->counts = snni_allocate(model->inputs + model->outputs, sizeof *model->counts);
    if (!model->columns || !model->counts)
        return SNN_ERROR_MEMORY;
    TRY(snni_int_choose_columns(job, data, model->columns));

    for (size_t i = 0; i < job->count; i++) {
        struct int_member member = {&job->members[i], model->columns, job->settings->export.bits,
                                    .program = &model->program};
        const snn_status status = add_member(model, &member, i, data, most);
        free(member.input_units);
        free(member.means);
        TRY(status);
    }
    model->values = snni_allocate(model->program.values, sizeof *model->values);
    return model->values && !snni_int_failed(&model->program) ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_int_model_free(struct int_model *model)
{
    snni_int_free(&model->program);
    free(model->columns);
    free(model->counts);
    free(model->values);
}

void snni_int_model_predict(const struct int_model *model, const double *inputs, double *outputs)
{
    for (size_t i = 0; i < model->inputs; i++)
        model->counts[i] = count_of(&model->columns[i], inputs[i]);
    snni_int_run(&model->program, model->counts, model->values, model->counts + model->inputs);
    for (size_t i = model->inputs; i < model->inputs + model->outputs; i++)
        *outputs++ = model->counts[i] / model->columns[i].per_unit;
}
