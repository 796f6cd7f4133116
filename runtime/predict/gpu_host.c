/* Predicts from arrays on the host. They are cut into pieces, which take turns in a few channels. Each
 * channel is a stream with pinned and device buffers, so the host fills one while the others copy and
 * compute:
 *
 *     host     fill 0 | fill 1  | fill 2  | empty 0, fill 3 | empty 1, fill 4
 *     channel 0          | in, compute, out  |                 | in, compute, out
 *     channel 1                    | in, compute, out          |
 *
 * Floats travel raw, and are scaled on the device. Doubles keep their digits by being scaled on the host. */
#include <string.h>

#include "runtime/predict/gpu_predictor.h"

/* A piece of fewer values is moved before a sleeping thread could help. */
enum { LEAST_SHARED_FLOATS = 1 << 17 };

/* One call to snn_predict(). */
struct call {
    struct gpu_predictor *predictor;
    struct raw_inputs inputs;
    struct raw_outputs outputs;
    size_t rows;
    bool pinned_inputs, pinned_outputs; /* by the caller, so that they need no buffer of ours */
};

struct piece {
    size_t channel, first, rows;
};

static struct piece piece_at(const struct call *call, size_t index)
{
    const size_t most = call->predictor->piece_rows, first = index * most;
    return (struct piece){index % PIECES_IN_FLIGHT, first, smaller(call->rows - first, most)};
}

/* Rows on their way between the caller's array and a channel's pinned buffer, in so many parts. */
struct move {
    const struct call *call;
    struct piece piece;
    size_t parts;
};

/* The rows of one part, counted from the start of the piece. */
static struct piece part_of(const struct move *move, size_t part)
{
    const size_t rows = move->piece.rows, first = rows * part / move->parts;
    return (struct piece){move->piece.channel, first, rows * (part + 1) / move->parts - first};
}

static void fill_channel(void *context, size_t index)
{
    const struct move *move = context;
    const struct raw_inputs inputs = move->call->inputs;
    const struct scaler *scaler = move->call->predictor->base.scaler;
    const struct piece part = part_of(move, index);
    const size_t first = move->piece.first + part.first,
                 width = inputs.floats ? scaler->columns : scaler->inputs;
    float *buffer = move->call->predictor->pinned.inputs[part.channel] + part.first * width;
    if (inputs.floats)
        memcpy(buffer, inputs.floats + first * width, part.rows * width * sizeof *buffer);
    else
        snni_scale_inputs(scaler, inputs, first, part.rows, buffer, width);
}

static void empty_channel(void *context, size_t index)
{
    const struct move *move = context;
    const struct raw_outputs outputs = move->call->outputs;
    const struct scaler *scaler = move->call->predictor->base.scaler;
    const struct piece part = part_of(move, index);
    const size_t first = move->piece.first + part.first, width = scaler->outputs;
    const float *buffer = move->call->predictor->pinned.outputs[part.channel] + part.first * width;
    if (!outputs.floats)
        snni_scale_outputs(scaler, buffer, width, first, part.rows, &outputs);
    else if (!outputs.averaged)
        memcpy(outputs.floats + first * width, buffer, part.rows * width * sizeof *buffer);
    else
        for (size_t i = 0; i < part.rows * width; i++)
            put_answer(&outputs.floats[first * width + i], outputs.averaged, buffer[i]);
}

/* One core moves memory far more slowly than the bus does. Threads that are awake for one direction help with
 * the other too. */
static void move_rows(const struct call *call, struct piece piece, job_fn *job)
{
    const struct gpu_predictor *predictor = call->predictor;
    const size_t width = larger(call->pinned_inputs ? 0 : predictor->base.scaler->columns,
                                call->pinned_outputs ? 0 : predictor->base.scaler->outputs);
    struct move move = {call, piece, piece.rows * width < LEAST_SHARED_FLOATS ? 1 : predictor->threads};
    if (move.parts > 1)
        snni_pool_run(predictor->pool, job, &move);
    else
        job(&move, 0);
}

static snn_status send_piece(const struct call *call, struct piece piece)
{
    static const char doing[] = "predicting";
    struct gpu_predictor *predictor = call->predictor;
    struct gpu *gpu = &predictor->cuda->gpu;
    const struct scaler *scaler = predictor->base.scaler;
    CUstream stream = predictor->channels[piece.channel];
    const struct device_rows rows = {
        predictor->device.inputs[piece.channel], predictor->device.outputs[piece.channel], piece.rows,
        .raw = call->inputs.floats != NULL, .overflowed = predictor->pinned.overflowed};
    const float *inputs = call->pinned_inputs ? call->inputs.floats + piece.first * scaler->columns
                                              : predictor->pinned.inputs[piece.channel];
    float *answers = call->pinned_outputs ? call->outputs.floats + piece.first * scaler->outputs
                                          : predictor->pinned.outputs[piece.channel];
    if (!call->pinned_inputs)
        move_rows(call, piece, fill_channel);
    TRY(CUDA(gpu, doing, MemcpyHtoDAsync, device_address(rows.inputs), inputs,
             piece.rows * (rows.raw ? scaler->columns : scaler->inputs) * sizeof(float), stream));
    /* The channels share the arena. */
    if (piece.first > 0)
        TRY(CUDA(gpu, doing, StreamWaitEvent, stream, predictor->computed, 0));
    TRY(snni_cuda_queue_rows(predictor, &rows, stream));
    if (piece.first + piece.rows < call->rows)
        TRY(CUDA(gpu, doing, EventRecord, predictor->computed, stream));
    return CUDA(gpu, doing, MemcpyDtoHAsync, answers, device_address(rows.outputs),
                piece.rows * scaler->outputs * sizeof(float), stream);
}

static snn_status receive_piece(const struct call *call, struct piece piece)
{
    struct gpu_predictor *predictor = call->predictor;
    TRY(CUDA(&predictor->cuda->gpu, "predicting", StreamSynchronize, predictor->channels[piece.channel]));
    if (!call->pinned_outputs)
        move_rows(call, piece, empty_channel);
    return SNN_OK;
}

static snn_status locate_arrays(struct call *call)
{
    struct gpu *gpu = &call->predictor->cuda->gpu;
    const struct scaler *scaler = call->predictor->base.scaler;
    const bool floats = call->inputs.floats != NULL;
    const size_t column_bytes = call->rows * (floats ? sizeof(float) : sizeof(double));
    enum memory_kind inputs, outputs;
    TRY(snni_gpu_locate(gpu, floats ? (const void *)call->inputs.floats : call->inputs.doubles,
                        column_bytes * scaler->columns, &inputs));
    TRY(snni_gpu_locate(gpu, floats ? (const void *)call->outputs.floats : call->outputs.doubles,
                        column_bytes * scaler->outputs, &outputs));
    if (inputs == MEMORY_DEVICE || outputs == MEMORY_DEVICE)
        return snni_fail(SNN_ERROR_ARGUMENT,
                         "the %s are in a GPU's memory: snn_predict_cuda() takes arrays there",
                         inputs == MEMORY_DEVICE ? "inputs" : "outputs");
    call->pinned_inputs = floats && inputs == MEMORY_PINNED;
    call->pinned_outputs = floats && outputs == MEMORY_PINNED && !call->outputs.averaged;
    return SNN_OK;
}

static snn_status run_pieces(struct call *call)
{
    TRY(locate_arrays(call));
    const size_t pieces = divide_up(call->rows, call->predictor->piece_rows);
    for (size_t turn = 0; turn < pieces + PIECES_IN_FLIGHT; turn++) {
        if (turn >= PIECES_IN_FLIGHT)
            TRY(receive_piece(call, piece_at(call, turn - PIECES_IN_FLIGHT)));
        if (turn < pieces)
            TRY(send_piece(call, piece_at(call, turn)));
    }
    return SNN_OK;
}

snn_status snni_cuda_predict(struct offload *offload, struct raw_inputs inputs, size_t rows,
                             struct raw_outputs outputs)
{
    struct gpu_predictor *predictor = (struct gpu_predictor *)offload;
    struct gpu *gpu = &predictor->cuda->gpu;
    TRY(snni_gpu_enter(gpu));
    *predictor->pinned.overflowed = 0;
    const snn_status status = run_pieces(&(struct call){predictor, inputs, outputs, .rows = rows});
    offload->saw_all_finite = status == SNN_OK && outputs.floats && !*predictor->pinned.overflowed;
    if (predictor->pool)
        snni_pool_rest(predictor->pool);
    /* No copy may outlast the call, since it may be into the caller's array. */
    for (size_t channel = 0; status != SNN_OK && channel < PIECES_IN_FLIGHT; channel++)
        gpu->driver->StreamSynchronize(predictor->channels[channel]);
    return snni_gpu_leave_running(gpu, status);
}
