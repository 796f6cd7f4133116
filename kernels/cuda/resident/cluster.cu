/* Resident training for a network with one hidden layer and one or two outputs, in a single cluster.
 *
 * A block owns 16 hidden units for good: their weights from all inputs, and to the outputs. Its warps each
 * own 32 rows of the batch. Only the outputs need other blocks, and they go from shared memory to shared
 * memory: a warp sends its part of its rows' outputs to the same warp of one block, their reducer, which sums
 * the parts, takes the loss and sends its gradient, the deltas, to all.
 *
 * A row of `parameters` is a unit's weights, its bias, and its weights to the outputs. A last quad has the
 * biases of the outputs, which every block updates alike. */
#include "kernels/cuda/resident/cluster_layer.cuh"
#include "kernels/cuda/resident/counters.cuh"
#include "kernels/cuda/resident/send.cuh"
#include "kernels/cuda/row_ops.cuh"

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900

/* Shared memory, in floats; CLUSTER_SHARED_FLOATS tells the host the same. */
template <int INPUTS, int OUTPUTS> struct cluster_map {
    static constexpr int PITCH = INPUTS + SKEW, PARAMETERS = GRAIN * PITCH + 4,
                         ROW_PITCH = INPUTS + ROWS_SKEW;
    static constexpr int GRADIENTS = 3 * PARAMETERS;                     /* [warp], after the moments */
    static constexpr int BATCHES = GRADIENTS + WARPS * PARAMETERS;       /* [parity][row] */
    static constexpr int PARTS = BATCHES + 2 * CLUSTER_ROWS * ROW_PITCH; /* [warp][block][output][slot] */
    static constexpr int DELTAS = PARTS + CLUSTER_BLOCKS * OUTPUTS * CLUSTER_ROWS; /* [warp][output][slot] */
    static constexpr int MBARRIERS = DELTAS + OUTPUTS * CLUSTER_ROWS; /* [warp][for parts, for deltas] */
    static constexpr int END = MBARRIERS + WARPS * 2 * 2;
    static_assert(END == CLUSTER_SHARED_FLOATS(INPUTS, OUTPUTS));
};

/* Calls visit(in shared memory, in a slot, whether this block writes it back) for each parameter
 * and moment. */
template <int INPUTS, int OUTPUTS, class F> DEVICE void each_parameter(const cluster_launch &launch, F visit)
{
    using map = cluster_map<INPUTS, OUTPUTS>;
    const resident_common &common = launch.common;
    for (int slot = 0; slot <= (int)optimizer_moments(&common.optimizer); slot++) {
        float *stored = slot == 0   ? common.slots.weights
                        : slot == 1 ? common.slots.first
                                    : common.slots.second;
        for (int at = thread_index(); at < map::PARAMETERS; at += BLOCK_THREADS) {
            const int row = at / map::PITCH, column = at % map::PITCH, unit = GRAIN * block_index() + row;
            float &here = shared_memory()[slot * map::PARAMETERS + at];
            if (row == GRAIN) {
                if (column < OUTPUTS)
                    visit(here, stored[launch.output.biases + column], block_index() == 0);
            } else if (column < launch.hidden.pitch) {
                visit(here, stored[launch.hidden.weights + unit * launch.hidden.pitch + column], true);
            } else if (column == INPUTS) {
                visit(here, stored[launch.hidden.biases + unit], true);
            } else if (column > INPUTS && column <= INPUTS + OUTPUTS) {
                visit(here,
                      stored[launch.output.weights + (column - INPUTS - 1) * launch.output.pitch + unit],
                      true);
            }
        }
    }
}

/* A warp fetches its own rows, so no barrier is needed for them. They lie end to end in the window. */
template <int INPUTS> struct row_feed {
    const float *from;
    int64_t batch_floats;
    int count;
    uint32_t to[INPUTS / 4];
};

template <int INPUTS> DEVICE row_feed<INPUTS> feed_rows(const cluster_launch &launch, int first_row)
{
    const int pitch = launch.inputs.pitch, batch = launch.common.batch;
    const int rows = batch == CLUSTER_ROWS ? (int)WARP : max(0, min(batch - first_row, (int)WARP));
    row_feed<INPUTS> feed = {element(launch.inputs, first_row, 4 * lane_index()),
                             (int64_t)batch * pitch,
                             rows * pitch / (4 * WARP),
                             {}};
    UNROLL
    for (int i = 0; i < INPUTS / 4; i++) {
        const int at = 4 * (lane_index() + i * WARP);
        feed.to[i] = opaque((uint32_t)(at / pitch * (INPUTS + ROWS_SKEW) + at % pitch));
    }
    return feed;
}

template <int INPUTS> DEVICE void fetch_rows(row_feed<INPUTS> &feed, float *to)
{
    UNROLL
    for (int i = 0; i < INPUTS / 4; i++)
        if (i < feed.count)
            copy_async(to + feed.to[i], feed.from + 4 * WARP * i);
    copies_commit();
    feed.from += feed.batch_floats;
}

/* Sums one output over the block's units, and sends it to the reducer. */
DEVICE void send_output(const hidden_layer &hidden, float2 weights, int reducer, float *slots,
                        uint64_t *mbarrier)
{
    const auto half = [&](int tile) {
        const float4 a = hidden.tiles[tile].value, b = hidden.tiles[tile + 1].value;
        return multiply_add(make_float4(a.x, a.y, b.x, b.y), weights.x,
                            make_float4(a.z, a.w, b.z, b.w) * quad_of(weights.y));
    };
    const float4 early = half(0), late = half(2);
    const bool upper = lane_index() >= 16;
    float4 sum = (upper ? late : early) + shuffle_quad(upper ? early : late, 16);
    sum = sum + shuffle_quad(sum, 8);
    sum = sum + shuffle_quad(sum, 4);
    if (lane_g() % 4 == 0)
        send(reducer, slots + slot_of(lane_t(), upper ? 2 : 0, 0), sum, mbarrier);
}

/* Turns a row's outputs into their gradient, and returns its loss. The targets are followed by the row's
 * weight. */
template <int OUTPUTS> DEVICE float take_loss(snn_loss loss, float4 targets, float (&z)[OUTPUTS])
{
    float sum = 0;
    if (loss == SNN_LOSS_CROSS_ENTROPY) {
        const float weight = is_class(targets.x, OUTPUTS) ? targets.y : 0;
        const float top = fmaxf(z[0], z[OUTPUTS - 1]), right = targets.x > 0 ? z[OUTPUTS - 1] : z[0];
        UNROLL
        for (int i = 0; i < OUTPUTS; i++)
            sum += z[i] = expf(z[i] - top);
        UNROLL
        for (int i = 0; i < OUTPUTS; i++)
            z[i] = weight * cross_entropy_derivative(z[i] / sum, targets.x == (float)i);
        return weight * cross_entropy({top, sum}, right);
    }
    const float weight = (OUTPUTS == 1 ? targets.y : targets.z) * (1.0F / OUTPUTS);
    UNROLL
    for (int i = 0; i < OUTPUTS; i++) {
        const struct value_and_derivative each = output_loss(loss, z[i], i ? targets.y : targets.x);
        sum += each.value;
        z[i] = weight * each.derivative;
    }
    return weight * sum;
}

template <int INPUTS, int OUTPUTS> DEVICE void apply_gradient(const optimizer &with, const step &now)
{
    using map = cluster_map<INPUTS, OUTPUTS>;
    NO_UNROLL
    for (int at = 4 * thread_index(); at < map::PARAMETERS; at += 4 * BLOCK_THREADS) {
        float *weights = shared_memory() + at, *first = weights + map::PARAMETERS,
              *second = first + map::PARAMETERS;
        const parameter_quad before = {quad_at(weights), quad_at(first), quad_at(second)};
        const float4 gradient = sum_splits(weights + map::GRADIENTS, map::PARAMETERS, WARPS);
        store_parameters(with, optimize_quad(with, now, before, gradient), weights, first, second);
    }
}

DEVICE void await(uint64_t *mbarrier, int round, uint32_t *fault)
{
    for (uint32_t polls = 0; !sends_arrived(mbarrier, round) && keep_waiting(polls, fault);) {
    }
}

/* Acquires at the block's scope, since the fence would wait for all loads under way. See
 * docs/internals/gpu.md. */
DEVICE void await_unfenced(uint64_t *mbarrier, int round, uint32_t *fault)
{
    for (uint32_t polls = 0; !mbarrier_passed(mbarrier, round) && keep_waiting(polls, fault);) {
    }
}

/* A warp's places in shared memory. One of each will do, since what overwrites it is computed from what was
 * read there: docs/internals/gpu.md has the argument. */
struct warp_places {
    int first_row, reducer;
    float *rows, *parts, *deltas, *gradient;
    uint64_t *mbarriers;
};

/* A lane sums the parts for one slot and takes its loss. Then it sends one quad of the gradient to four
 * blocks. */
template <int OUTPUTS>
DEVICE float reduce_outputs(const cluster_launch &launch, const warp_places &mine, float4 targets,
                            const float *biases)
{
    float z[OUTPUTS];
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        float sums[4] = {biases[o], 0, 0, 0};
        UNROLL
        for (int block = 0; block < CLUSTER_BLOCKS; block++)
            sums[block % 4] += mine.parts[(block * OUTPUTS + o) * WARP + lane_index()];
        z[o] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    const float row_loss = take_loss(launch.loss, targets, z);
    const int slot = 4 * (lane_index() % 8);
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        const float4 quad = make_float4(shuffle(z[o], slot), shuffle(z[o], slot + 1), shuffle(z[o], slot + 2),
                                        shuffle(z[o], slot + 3));
        UNROLL
        for (int first = 0; first < CLUSTER_BLOCKS; first += 4)
            if ((SPECIALIZED && first + 4 <= launch.blocks) || first + lane_index() / 8 < launch.blocks)
                send(first + lane_index() / 8, mine.deltas + o * WARP + slot, quad, mine.mbarriers + 1);
    }
    return row_loss;
}

/* What a step starts with. It is loaded in the step before, since nothing else can hide the time. */
template <int INPUTS> struct step_start {
    step now;
    float4 targets; /* of the row that this lane reduces */
    loaded_rows<INPUTS> rows;
};

DEVICE int reduced_row(const warp_places &mine, const resident_common &common)
{
    const int row = mine.first_row + row_of_slot(lane_index());
    return mine.reducer == block_index() && row < common.batch ? row : NOWHERE;
}

template <int INPUTS> DEVICE float *batch_of(const warp_places &mine, int index)
{
    return mine.rows + (index & 1) * CLUSTER_ROWS * (INPUTS + ROWS_SKEW);
}

template <int INPUTS>
DEVICE step_start<INPUTS> load_start(const cluster_launch &launch, const warp_places &mine, int index)
{
    const resident_common &common = launch.common;
    const int row = reduced_row(mine, common), last = min(index, common.steps - 1);
    copies_wait<0>();
    sync_warp();
    return {common.window[last],
            row != NOWHERE ? quad_at(element(launch.targets, last * common.batch + row, 0)) : quad_of(0),
            load_along<INPUTS>(batch_of<INPUTS>(mine, index))};
}

template <int INPUTS, int OUTPUTS>
DEVICE void take_step(const cluster_launch &launch, const warp_places &mine, row_feed<INPUTS> &feed,
                      int index, step_start<INPUTS> &start, stopwatch &watch)
{
    using map = cluster_map<INPUTS, OUTPUTS>;
    constexpr int DELTA_BYTES = OUTPUTS * WARP * sizeof(float);
    const resident_common &common = launch.common;
    const bool reduces = mine.reducer == block_index();
    const step now = start.now;
    sync_block();
    count_cycles(watch, COUNTER_INPUT);

    const float *tail = shared_memory() + 2 * lane_g() * map::PITCH + INPUTS;
    const float4 tails[2] = {quad_at(tail), quad_at(tail + map::PITCH)};
    hidden_layer hidden = go_forward<INPUTS>(start.rows, make_float2(tails[0].x, tails[1].x));
    activate_hidden(hidden, launch, now, mine.first_row);
    UNROLL
    for (int o = 0; o < OUTPUTS; o++) {
        const float2 weights = o ? make_float2(tails[0].z, tails[1].z) : make_float2(tails[0].y, tails[1].y);
        send_output(hidden, weights, mine.reducer, mine.parts + (block_index() * OUTPUTS + o) * WARP,
                    mine.mbarriers);
    }
    count_cycles(watch, COUNTER_FORWARD);

    if (lane_index() == 1 || (lane_index() == 0 && reduces))
        mbarrier_expect(mine.mbarriers + lane_index(),
                        lane_index() ? DELTA_BYTES : launch.blocks * DELTA_BYTES);
    const loaded_rows<INPUTS> x = load_across<INPUTS>(batch_of<INPUTS>(mine, index));
    if (reduces) {
        await(mine.mbarriers, index, common.fault);
        const float loss =
            reduce_outputs<OUTPUTS>(launch, mine, start.targets, shared_memory() + GRAIN * map::PITCH);
        if (const int row = reduced_row(mine, common); row != NOWHERE)
            launch.scores[index * common.batch + row].loss = loss;
    }
    start = load_start<INPUTS>(launch, mine, index + 1);
    const auto fetch = [&] {
        if (index + 2 < common.steps)
            fetch_rows(feed, batch_of<INPUTS>(mine, index));
    };
    /* The copies hold up the deltas. A specialized kernel starts them in less time than that costs. */
    if (!SPECIALIZED)
        fetch();
    await_unfenced(mine.mbarriers + 1, index, common.fault);
    count_cycles(watch, COUNTER_GRADIENT);
    if (SPECIALIZED)
        fetch();

    find_gradient<INPUTS, OUTPUTS>(launch, hidden, x, tails, mine.deltas, mine.gradient);
    count_cycles(watch, COUNTER_BACK);
    sync_block();
    apply_gradient<INPUTS, OUTPUTS>(common.optimizer, now);
    count_cycles(watch, COUNTER_UPDATE);
}

template <int INPUTS, int OUTPUTS> DEVICE void train_in_cluster(const cluster_launch &launch)
{
    using map = cluster_map<INPUTS, OUTPUTS>;
    float *const shared = shared_memory();
    const int warp = uniform_warp_index();
    const warp_places mine = {WARP * warp,
                              warp * launch.blocks / WARPS,
                              shared + map::BATCHES + WARP * warp * map::ROW_PITCH,
                              shared + map::PARTS + warp * CLUSTER_BLOCKS * OUTPUTS * WARP,
                              shared + map::DELTAS + warp * OUTPUTS * WARP,
                              shared + map::GRADIENTS + warp * map::PARAMETERS,
                              reinterpret_cast<uint64_t *>(shared + map::MBARRIERS) + 2 * warp};
    for (int at = 4 * thread_index(); at < map::MBARRIERS; at += 4 * BLOCK_THREADS)
        quad_at(shared + at) = quad_of(0);
    if (lane_index() < 2)
        mbarrier_init(mine.mbarriers + lane_index());
    sync_block();
    each_parameter<INPUTS, OUTPUTS>(launch, [](float &here, float stored, bool) { here = stored; });
    row_feed<INPUTS> feed = feed_rows<INPUTS>(launch, mine.first_row);
    step_start<INPUTS> start = {};
    if (launch.common.steps) {
        fetch_rows(feed, mine.rows);
        start = load_start<INPUTS>(launch, mine, 0);
    }
    if (launch.common.steps > 1)
        fetch_rows(feed, batch_of<INPUTS>(mine, 1));
    sync_cluster();

    stopwatch watch = start_watch(launch.common);
    NO_UNROLL
    for (int index = 0; index < launch.common.steps; index++)
        take_step<INPUTS, OUTPUTS>(launch, mine, feed, index, start, watch);
    report_counters(watch, launch.common);
    sync_cluster();
    each_parameter<INPUTS, OUTPUTS>(launch, [](float here, float &stored, bool writes) {
        if (writes)
            stored = here;
    });
}

/* The size classes: up to so many inputs, and exactly so many outputs. */
#define CLUSTER_KERNEL(inputs, outputs)                                        \
    KERNEL(train_cluster_##inputs##x##outputs, cluster_launch, BLOCK_THREADS)  \
    {                                                                          \
        train_in_cluster<inputs, outputs>(with_known(known_launch{}, launch)); \
    }

#ifdef KNOWN_LAUNCH
KNOWN_CLASS(CLUSTER_KERNEL)
#else
CLUSTER_KERNEL(32, 1)
CLUSTER_KERNEL(32, 2)
CLUSTER_KERNEL(64, 1)
CLUSTER_KERNEL(64, 2)
#endif

#endif
