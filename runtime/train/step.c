/* Training under the caller's control: whole steps on their batches, or halves around a loss of their own. */
#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "kernels/loss.h"
#include "runtime/train/trainer.h"

enum { MAX_STEP_ROWS = 1 << 24 };

void snni_batch_free(struct batch *batch)
{
    free(batch->inputs);
    free(batch->targets);
    free(batch->derivatives);
    free(batch->input_gradient);
    *batch = (struct batch){0};
}

/* ---- Getting ready ---- */

static snn_status make_batch(struct batch *batch, const struct graph *graph, enum mode mode, uint32_t rows)
{
    const size_t input_bytes = graph->nodes[0].width * sizeof(float);
    const size_t manual_rows = mode == MODE_MANUAL ? rows : 0;
    snni_batch_free(batch);
    batch->inputs = snni_allocate_aligned(rows, input_bytes);
    batch->targets = snni_allocate_aligned(rows, graph_output(graph)->width * sizeof(float));
    batch->derivatives = snni_allocate(manual_rows, input_bytes);
    batch->input_gradient = snni_allocate(manual_rows, input_bytes);
    batch->capacity = rows;
    return batch->inputs && batch->targets && batch->derivatives && batch->input_gradient ? SNN_OK
                                                                                          : SNN_ERROR_MEMORY;
}

static struct examples batch_examples(const snn_trainer *trainer, enum mode mode, uint32_t rows)
{
    return (struct examples){.inputs = trainer->batch.inputs,
                             .targets = mode == MODE_STEP ? trainer->batch.targets : NULL,
                             .pitch = trainer->model->graph.nodes[0].width,
                             .rows = rows,
                             .count = rows};
}

/* Steps go on from the weights that predictions use, and from the optimizer's memory. */
static snn_status start(snn_trainer *trainer, enum mode mode, uint32_t rows)
{
    const snn_model *model = trainer->model;
    struct batch *batch = &trainer->batch;
    TRY(make_batch(batch, &model->graph, mode, rows));
    const struct examples examples = batch_examples(trainer, mode, rows);
    struct job job = {.graph = &model->graph, .parameters = {model->weights}};
    TRY(snni_training_request(model, &model->recipe, trainer->settings, &job.request));
    TRY(snni_objective(graph_output(&model->graph), model->recipe.loss, model->schema.task,
                       &batch->objective));
    job.request.batch = rows;
    job.request.manual = mode == MODE_MANUAL;
    if (job.request.manual)
        job.request.loss = SNN_LOSS_AUTO;
    take_moments(&job, model->checkpoint);

    snni_checkpoint_clear(&trainer->run);
    trainer->run.state = snni_run_start();
    if (model->checkpoint)
        TRY(snni_checkpoint_copy_records(model->checkpoint, &trainer->run));
    snni_checkpoint_forget_best(&trainer->run);
    TRY(snni_trainer_start(trainer, mode, &job, trainer->settings));
    return trainer->engine.backend->calls->bind(trainer->engine.backend, SOURCE_TRAIN, &examples);
}

static snn_status prepare(snn_trainer *trainer, enum mode mode, size_t rows)
{
    if (!trainer->model)
        return snni_fail(SNN_ERROR_ARGUMENT, "there is no model yet: snn_trainer_fit() makes it from data");
    if (rows == 0 || rows > MAX_STEP_ROWS)
        return snni_fail(SNN_ERROR_ARGUMENT, "a step takes 1 to %d rows, not %zu", MAX_STEP_ROWS, rows);
    if (trainer->mode == mode && rows <= trainer->batch.capacity)
        return snni_trainer_take_edits(trainer);

    TRY(snni_prepare_model(trainer, NULL));
    const snn_model *model = trainer->model;
    if (snni_graph_is_open(&model->graph))
        return snni_fail(SNN_ERROR_ARGUMENT, "the model has a width of `auto`, which only snn_trainer_fit() "
                                             "can settle");
    const size_t usual = smaller(model->recipe.batch, MAX_STEP_ROWS);
    return start(trainer, mode, (uint32_t)larger(rows, larger(usual, trainer->batch.capacity)));
}

snn_status snni_prepare_steps(snn_trainer *trainer)
{
    /* A recipe may say "all rows" with a huge batch. That is for a fit, which knows how many there are. */
    enum { MAX_ROWS_UNASKED = 1 << 14 };
    return trainer->model->recipe.batch <= MAX_ROWS_UNASKED ? prepare(trainer, MODE_STEP, 1) : SNN_OK;
}

/* ---- From the caller's units and back ---- */

static bool are_finite(const float *values, size_t count)
{
    int non_finite = 0;
    for (size_t i = 0; i < count; i++)
        non_finite |= !isfinite(values[i]);
    return !non_finite;
}

/* One value that is not finite would spread to every weight, so the batch is refused while they are whole. */
static snn_status check_finite(const float *values, size_t rows, size_t width, const char *what)
{
    if (are_finite(values, rows * width))
        return SNN_OK;
    size_t first = 0;
    while (isfinite(values[first]))
        first++;
    return snni_fail(SNN_ERROR_DATA, "row %zu of the batch has %s that is not a finite number",
                     first / width + 1, what);
}

static snn_status encode_inputs(const snn_trainer *trainer, const float *raw, size_t rows)
{
    const struct input_stage stage = schema_stage(&trainer->model->schema);
    const struct examples examples = {raw, stage, .pitch = stage.columns};
    const size_t width = trainer->model->graph.nodes[0].width;
    const struct batch *batch = &trainer->batch;
    if (!stage.ops)
        memcpy(batch->inputs, raw, rows * width * sizeof *raw);
    for (size_t row = 0; stage.ops && row < rows; row++) {
        encode_example(&examples, row, batch->inputs + row * width);
        for (uint32_t i = 0; trainer->mode == MODE_MANUAL && i < width; i++) {
            const struct column_op *op = column_op_of(&stage, i);
            batch->derivatives[row * width + i] =
                column_op_derivative(op, raw_value(&examples, row, op->column));
        }
    }
    return check_finite(batch->inputs, rows, width, "an input");
}

static struct target_scale scale_of(const snn_model *model, size_t output)
{
    return model->schema.target_scales ? model->schema.target_scales[output] : (struct target_scale){0, 1};
}

static snn_status encode_targets(const snn_trainer *trainer, const float *raw, size_t rows)
{
    const struct objective *objective = &trainer->batch.objective;
    const size_t width = target_width(objective->loss, objective->outputs);
    float *targets = trainer->batch.targets;
    for (size_t row = 0; objective->classes && row < rows; row++) {
        if (!(raw[row] >= 0 && raw[row] < (float)objective->classes && raw[row] == floorf(raw[row])))
            return snni_fail(SNN_ERROR_DATA, "row %zu of the batch has the class %s, but classes are 0 to %u",
                             row + 1, snni_number_text(raw[row], 7).text, objective->classes - 1);
        snni_class_target(objective, raw[row], targets + row * width);
    }
    for (size_t i = 0; !objective->classes && i < rows * width; i++) {
        const struct target_scale scale = scale_of(trainer->model, i % width);
        targets[i] = (float)((raw[i] - scale.offset) / scale.scale);
    }
    return check_finite(targets, rows, width, "a target");
}

static void decode_input_gradient(const snn_trainer *trainer, float *gradient)
{
    const struct batch *batch = &trainer->batch;
    const struct input_stage stage = schema_stage(&trainer->model->schema);
    const size_t width = trainer->model->graph.nodes[0].width;
    if (!stage.ops) {
        memcpy(gradient, batch->input_gradient, batch->rows * width * sizeof *gradient);
        return;
    }
    memset(gradient, 0, (size_t)batch->rows * stage.columns * sizeof *gradient);
    for (size_t row = 0; row < batch->rows; row++)
        for (uint32_t i = 0; i < width; i++)
            gradient[row * stage.columns + column_op_of(&stage, i)->column] +=
                batch->input_gradient[row * width + i] * batch->derivatives[row * width + i];
}

/* ---- Steps ---- */

static struct step next_step(snn_trainer *trainer, size_t rows, bool update)
{
    const struct recipe *recipe = &trainer->model->recipe;
    return snni_schedule_lone_step(recipe, &trainer->run.state, (uint32_t)rows,
                                   isnan(trainer->rate) ? recipe->lr : trainer->rate, update);
}

static snn_status bind_batch(const snn_trainer *trainer, size_t rows)
{
    struct backend *backend = trainer->engine.backend;
    const struct examples examples = batch_examples(trainer, trainer->mode, (uint32_t)rows);
    return backend->calls->bind(backend, SOURCE_TRAIN, &examples);
}

/* After a failed update the engine cannot be trusted, and the next step starts from the model again. */
static snn_status after_update(snn_trainer *trainer, snn_status status)
{
    trainer->weights_ahead = trainer->run_ahead = trainer->unsaved = true;
    trainer->batch.rows = 0;
    if (status != SNN_OK)
        snni_trainer_abandon(trainer);
    return status;
}

static snn_status diverged(void)
{
    return snni_fail(SNN_ERROR_DIVERGED, "training diverged, so the learning rate is probably too high; the "
                                         "model keeps the weights that it had when it was last read");
}

snn_status snn_trainer_step(snn_trainer *trainer, const float *inputs, const float *targets, size_t rows,
                            float *loss)
{
    if (!trainer || !inputs || !targets)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_step() needs a trainer, inputs and targets");
    TRY(prepare(trainer, MODE_STEP, rows));
    TRY(encode_inputs(trainer, inputs, rows));
    TRY(encode_targets(trainer, targets, rows));
    TRY(bind_batch(trainer, rows));

    struct backend *backend = trainer->engine.backend;
    const struct step step = next_step(trainer, rows, true);
    float step_loss = NAN;
    snn_status status = backend->calls->train(backend, &step, 1, &step_loss);
    if (status == SNN_OK)
        status = snni_trainer_take_loss_scale(trainer, &step_loss, 1);
    if (loss)
        *loss = step_loss;
    return after_update(trainer, status == SNN_OK && !isfinite(step_loss) ? diverged() : status);
}

snn_status snn_trainer_forward(snn_trainer *trainer, const float *inputs, size_t rows, float *outputs)
{
    if (!trainer || !inputs || !outputs)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_forward() needs a trainer, inputs and outputs");
    trainer->batch.rows = 0;
    TRY(prepare(trainer, MODE_MANUAL, rows));
    struct backend *backend = trainer->engine.backend;
    if (!backend->calls->forward)
        return snni_fail(SNN_ERROR_UNSUPPORTED, "only the CPU takes a step in halves; set `device` to cpu");
    TRY(encode_inputs(trainer, inputs, rows));
    TRY(bind_batch(trainer, rows));
    const struct step step = next_step(trainer, rows, false);
    TRY(backend->calls->forward(backend, &step, outputs));

    const size_t width = trainer->batch.objective.outputs;
    if (!are_finite(outputs, rows * width)) {
        snni_trainer_abandon(trainer);
        return diverged();
    }
    for (size_t i = 0; trainer->model->schema.target_scales && i < rows * width; i++) {
        const struct target_scale scale = scale_of(trainer->model, i % width);
        outputs[i] = (float)(outputs[i] * scale.scale + scale.offset);
    }
    trainer->batch.rows = (uint32_t)rows;
    return SNN_OK;
}

snn_status snn_trainer_backward(snn_trainer *trainer, const float *output_gradient, float *input_gradient,
                                bool update)
{
    if (!trainer || !output_gradient)
        return snni_fail(SNN_ERROR_ARGUMENT, "snn_trainer_backward() needs a trainer and a gradient");
    const struct batch *batch = &trainer->batch;
    if (trainer->mode != MODE_MANUAL || !batch->rows || trainer->edits_seen != trainer->model->edits)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_trainer_backward() needs an snn_trainer_forward() since the "
                         "weights last changed");
    const size_t width = batch->objective.outputs;
    for (size_t i = 0; i < batch->rows * width; i++)
        batch->targets[i] = (float)(output_gradient[i] * scale_of(trainer->model, i % width).scale);
    TRY(check_finite(batch->targets, batch->rows, width, "a gradient"));

    struct backend *backend = trainer->engine.backend;
    const struct step step = next_step(trainer, batch->rows, update);
    const snn_status status =
        backend->calls->backward(backend, &step, batch->targets, batch->input_gradient, update);
    if (status == SNN_OK && input_gradient)
        decode_input_gradient(trainer, input_gradient);
    return update ? after_update(trainer, status) : status;
}

snn_status snn_trainer_set_rate(snn_trainer *trainer, double rate)
{
    if (!trainer || !(rate >= 0 && isfinite(rate)))
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "snn_trainer_set_rate() needs a trainer and a rate of 0 or more");
    trainer->rate = rate;
    return SNN_OK;
}
