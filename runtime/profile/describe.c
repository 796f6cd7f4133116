/* Puts a plan into words. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "runtime/cpu/layout.h"
#include "runtime/profile/profile.h"

struct line {
    char text[512];
};

struct stage_words {
    snn_stage_info info;
    struct line work, geometry;
};

/* One allocation: this, then the stages, then the pointers to them. */
struct description {
    snn_plan_info info;
    struct line device, device_description, reasons[MAX_VERDICTS];
    const char *reason_list[MAX_VERDICTS];
    struct stage_words stages[];
};

static PRINTF_LIKE(2) void append(struct line *line, const char *format, ...)
{
    const size_t used = strlen(line->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->text + used, sizeof line->text - used, format, arguments);
    va_end(arguments);
}

static void describe_op(const struct plan *plan, const struct op *op, struct line *line)
{
#define LABEL(kind, name, label) [kind] = (label),
    static const char *const labels[] = {OPERATIONS(LABEL, LABEL)};
    const struct layer *layer = &plan->layers[op->layer];
    append(line, "%s%s", line->text[0] ? ", " : "", op->updates ? "learn" : labels[op->kind]);
    if (layer->dense)
        append(line, " %u>%u", layer->fan_in, layer->fan_out);
    else if (op->kind >= OP_GRADIENT)
        append(line, " %s", layer->name);
    if (op->kind == OP_GATHER && plan->infer.fourier.octaves)
        append(line, " fourier");
    if (op->pointwise.activation != SNN_IDENTITY)
        append(line, " %s", snni_activation_name(op->pointwise.activation));
    if (op->pointwise.dropout > 0)
        append(line, " dropout");
}

static void describe_verdict(const struct plan *plan, const struct verdict *verdict, struct line *line)
{
    if (!verdict->variant) {
        append(line, "%s declines: %s", verdict->strategy, verdict->reason);
        return;
    }
    append(line, "%s would take about %s µs (variant %u of %u)", verdict->strategy,
           snni_number_text(verdict->microseconds, 3).text, verdict->variant, verdict->variants);
    if (verdict->strategy == plan->chosen.strategy && plan->verdict_count > 1)
        append(line, plan->request.settings.strategy[0] ? ", and was asked for" : ", which is the least");
}

static const char *describe_precision(const struct plan *plan)
{
    for (uint32_t at = 1; plan->device.id.kind == DEVICE_CPU && at <= plan->layer_count; at++)
        if (is_integer(&plan->layers[at]))
            return "int8";
    return precision_name(plan->chosen.precision);
}

snn_status snni_describe_plan(const struct plan *plan, double microseconds, const double *stage_microseconds,
                              snn_plan_info **info)
{
    const struct program *program = plan->train.rows ? &plan->train : &plan->infer;
    const size_t count = program->stage_count;
    struct description *it = snni_allocate(1, sizeof *it + count * (sizeof *it->stages + sizeof(void *)));
    if (!it)
        return SNN_ERROR_MEMORY;

    const snn_stage_info **stage_list = (void *)(it->stages + count);
    for (size_t i = 0; i < count; i++) {
        const struct stage *stage = &program->stages[i];
        struct stage_words *words = &it->stages[i];
        if (stage->op_count == 0)
            append(&words->work, "%s", stage->chore ? stage->chore : "wait");
        for (uint32_t op = 0; op < stage->op_count; op++)
            describe_op(plan, &program->ops[stage->first_op + op], &words->work);
        plan->strategy->describe(plan, stage, words->geometry.text, sizeof words->geometry.text);
        words->info = (snn_stage_info){words->work.text, words->geometry.text,
                                       stage_microseconds ? stage_microseconds[i] : NAN};
        stage_list[i] = &words->info;
    }
    for (size_t i = 0; i < plan->verdict_count; i++) {
        describe_verdict(plan, &plan->verdicts[i], &it->reasons[i]);
        it->reason_list[i] = it->reasons[i].text;
    }
    append(&it->device, plan->device.id.kind == DEVICE_CPU ? "cpu" : "cuda:%u", plan->device.id.index);
    append(&it->device_description, "%s", plan->device.description);
    it->info =
        (snn_plan_info){.device = it->device.text,
                        .device_description = it->device_description.text,
                        .strategy = plan->chosen.strategy,
                        .precision = describe_precision(plan),
                        .batch = is_shared(&plan->request) ? plan->request.sharing.batch : program->rows,
                        .arena_bytes = plan->arena_bytes,
                        .microseconds = microseconds,
                        .stage_count = count,
                        .stages = stage_list,
                        .reason_count = plan->verdict_count,
                        .reasons = it->reason_list};
    *info = &it->info;
    return SNN_OK;
}

void snn_plan_free(snn_plan_info *plan)
{
    free(plan);
}
