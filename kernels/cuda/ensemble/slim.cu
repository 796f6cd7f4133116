/* Trains many slim networks in one launch. A step of one is so short that the tasks of ensemble.cu would
 * spend most of it starting and waiting.
 *
 * A warp owns 16 hidden units. Between the forward and the backward pass, each thread owns a row of the batch
 * instead: it adds up the row's outputs, first within the block and then over the team, and takes the loss.
 * The next batch is on its way into registers during the backward pass. */
#include "kernels/cuda/ensemble/slim_units.cuh"
#include "kernels/cuda/row_ops.cuh"

/* What a thread holds of the next batch: columns of its warp's rows, and the rest of its own row. */
template <int INPUTS, int OUTPUTS> struct fetched_batch {
    raw_column<WARP> columns[INPUTS / WARP];
    float targets[OUTPUTS], weight;
};

template <int INPUTS, int OUTPUTS>
DEVICE void fetch(fetched_batch<INPUTS, OUTPUTS> &next, const ensemble_member &member, const step &now,
                  uint32_t example)
{
    const examples from = member.examples;
    const bool live = thread_index() < (int)now.rows;
    const int width = (int)target_width(member.loss, (uint32_t)member.slim.outputs);
    /* Of raw columns, these loads only warm the cache for encode_batch(). */
    const int columns = from.stage.ops ? (int)from.stage.columns : member.slim.inputs;
    UNROLL
    for (int i = 0; i < INPUTS / WARP; i++)
        next.columns[i] = load_column<WARP>(from, example, i * WARP + lane_index(), columns,
                                            (int)now.rows - WARP * warp_index());
    UNROLL
    for (int o = 0; o < OUTPUTS; o++)
        next.targets[o] = live && o < width ? from.targets[(size_t)example * (size_t)width + (size_t)o] : 0;
    next.weight = live ? row_weight(from, now, example) : 0;
}

template <int INPUTS, int OUTPUTS>
DEVICE void store_batch(const fetched_batch<INPUTS, OUTPUTS> &next, const ensemble_member &member,
                        const slim_network &net, const step &now)
{
    float *to = shared_memory() + (net.batch_at + SLIM_ROW_AT(WARP * warp_index(), INPUTS) + lane_index());
    UNROLL
    for (int i = 0; i < INPUTS / WARP; i++)
        put_column(next.columns[i], member.examples,
                   [&](int row, float input) { to[SLIM_ROW_AT(row, INPUTS) + i * WARP] = input; });
    UNROLL
    for (int o = 0; o < OUTPUTS; o++)
        shared_memory()[net.targets_at + thread_index() * OUTPUTS + o] = next.targets[o];
    if (net.activation.pointwise.dropout > 0)
        shared_memory()[net.keys_at + thread_index()] =
            float_from(dropout_row_key(&net.activation.pointwise, &now, (uint32_t)thread_index()));
}

/* Replaces the inputs that store_batch() wrote, where the examples are raw columns. */
template <int INPUTS> DEVICE_OUTLINED void encode_batch(const ensemble_member &member, int index)
{
    float *to = shared_memory() + (member.slim.batch_at + SLIM_ROW_AT(WARP * warp_index(), INPUTS));
    const uint32_t example = member.order[index * member.rows + thread_index()];
    const int live_rows = (int)own_state().steps[index].rows - WARP * warp_index();
    NO_UNROLL
    for (int column = lane_index(); column < INPUTS; column += WARP)
        encode_column<WARP>(member.examples, example, column, live_rows,
                            [&](int row, float input) { to[SLIM_ROW_AT(row, INPUTS) + column] = input; });
}

/* Sums the shares in the thread's row. Those of a warp without units stay zero. */
template <int OUTPUTS> DEVICE void total_shares(float *totals, const slim_network &net, int rows)
{
    const float *shares = shared_memory() + (net.shares_at + thread_index());
    float sums[OUTPUTS] = {};
    UNROLL
    for (int i = 0; i < SLIM_WARPS * OUTPUTS; i++)
        sums[i % OUTPUTS] += shares[i * rows];
    UNROLL
    for (int o = 0; o < OUTPUTS; o++)
        totals[o] = sums[o];
}

/* Returns the loss of the thread's row, and leaves its derivatives. */
template <int OUTPUTS>
DEVICE float take_loss(const float *totals, const slim_network &net, snn_loss loss, float weight,
                       team_rank at)
{
    float sums[OUTPUTS] = {};
    UNROLL_TWICE
    for (int rank = 0; rank < at.team_blocks; rank++) {
        const float *part = in_block(rank, totals);
        UNROLL
        for (int o = 0; o < OUTPUTS; o++)
            sums[o] += part[o];
    }
    float *row = shared_memory() + (net.derivatives_at + thread_index() * OUTPUTS);
    const float *targets = shared_memory() + (net.targets_at + thread_index() * OUTPUTS);
    UNROLL
    for (int o = 0; o < OUTPUTS; o++)
        row[o] = sums[o];
    return weighted_loss_row<1>({OUTPUTS == 1 ? 1 : net.outputs, OUTPUTS}, loss, row, targets, weight, row)
        .loss;
}

/* What a warp knows of itself. The team's warps take the units in turns, so each block has about as many. */
struct warp_role {
    team_rank at;
    slim_network net;
    int rows, first_unit;
    bool has_units, has_rows, relu;
};

DEVICE warp_role role_of(const ensemble_member &member, team_rank at)
{
    const int warp = uniform_warp_index(), first_unit = GRAIN * (warp * at.team_blocks + at.rank);
    return {at,
            member.slim,
            member.rows,
            first_unit,
            first_unit < member.slim.activation.width,
            WARP * warp < member.rows,
            member.slim.activation.pointwise.activation == SNN_RELU};
}

/* From the hidden units' shares to the derivatives of the outputs. Other blocks may still be reading the
 * totals of the step before. */
template <int OUTPUTS> DEVICE float score(const warp_role &here, snn_loss loss, int index, float weight)
{
    float *totals =
        shared_memory() + (here.net.totals_at + (index % 2 * here.rows + thread_index()) * OUTPUTS);
    if (here.has_rows)
        total_shares<OUTPUTS>(totals, here.net, here.rows);
    if (here.at.team_blocks > 1)
        sync_cluster();
    return here.has_rows ? take_loss<OUTPUTS>(totals, here.net, loss, weight, here.at) : 0;
}

/* Runs the window of steps from `first` on. The round before the first only fetches. */
template <int INPUTS, int OUTPUTS>
DEVICE void run_window(unit_parameters<INPUTS, OUTPUTS> &own, const ensemble_member &member,
                       const warp_role &here, int first)
{
    const int steps = min((int)TEAM_WINDOW, member.steps - first);
    const step *schedule = own_state().steps;
    const bool timekeeper = keeps_time(member);
    uint32_t *spent = own_state().slim_cycles;
    fetched_batch<INPUTS, OUTPUTS> next = {};
    NO_UNROLL
    for (int index = -1; index < steps; index++) {
        const bool trains = here.has_units && index >= 0, fetches = here.has_rows && index + 1 < steps;
        const uint32_t example = fetches ? member.order[(index + 1) * here.rows + thread_index()] : 0;
        if (trains)
            here.relu ? forward<true>(own, here.net, here.rows) : forward<false>(own, here.net, here.rows);
        sync_block();
        count_cycles(timekeeper, spent[index < 0 ? SLIM_SHUFFLE : SLIM_FORWARD]);
        const float loss = index >= 0 ? score<OUTPUTS>(here, member.loss, index, next.weight) : 0;
        sync_block();
        count_cycles(timekeeper, spent[SLIM_LOSS]);

        if (fetches)
            fetch(next, member, schedule[index + 1], example);
        note_loss(loss);
        gradient<INPUTS, OUTPUTS> sums = {};
        if (trains)
            here.relu ? backward<true>(own, here.net, here.rows, sums)
                      : backward<false>(own, here.net, here.rows, sums);
        if (trains && optimizer_moments(&member.optimizer) == 0) /* this one has no branches */
            update(own, sums, member, sgd_with(0, member.optimizer.weight_decay), schedule[index]);
        else if (trains)
            update(own, sums, member, member.optimizer, schedule[index]);
        sync_block();
        count_cycles(timekeeper, spent[SLIM_BACK]);
        if (fetches)
            store_batch(next, member, here.net, schedule[index + 1]);
        if (fetches && member.examples.stage.ops)
            encode_batch<INPUTS>(member, index + 1);
        if (index >= 0 && here.at.rank == 0 && warp_index() == SLIM_WARPS - 1)
            report_loss(member, first + index, SLIM_WARPS);
        sync_block();
        count_cycles(timekeeper, spent[SLIM_STORE]);
    }
}

template <int INPUTS, int OUTPUTS> DEVICE void train_slim(const ensemble_launch &launch)
{
    const team_rank at = team_rank_in(launch, SLIM_ROWS);
    if (thread_index() < SLIM_COUNTERS)
        own_state().slim_cycles[thread_index()] = 0;
    const ensemble_member &member = take_member(launch, at);
    const warp_role here = role_of(member, at);
    unit_parameters<INPUTS, OUTPUTS> own = {here.first_unit + 2 * lane_g(), {}, {}};
    if (here.has_units)
        move_parameters(own, member, false);
    NO_UNROLL
    for (int i = lane_index(); i < OUTPUTS * here.rows; i += WARP)
        shared_memory()[here.net.shares_at + warp_index() * OUTPUTS * here.rows + i] = 0;
    NO_UNROLL
    for (int first = 0; first < member.steps; first += TEAM_WINDOW) {
        open_window(member, first, at);
        run_window(own, member, here, first);
    }
    if (here.has_units)
        move_parameters(own, member, true);
    sync_team(at);
    if (member.counters && at.rank == 0 && thread_index() < SLIM_COUNTERS)
        member.counters[thread_index()] += own_state().slim_cycles[thread_index()];
}

/* The size classes, up to SLIM_INPUTS and SLIM_OUTPUTS. */
#define SLIM_KERNEL(inputs, outputs)                                    \
    KERNEL(train_slim_##inputs##x##outputs, ensemble_launch, SLIM_ROWS) \
    {                                                                   \
        train_slim<inputs, outputs>(launch);                            \
    }

SLIM_KERNEL(32, 1)
SLIM_KERNEL(32, 4)
SLIM_KERNEL(64, 1)
SLIM_KERNEL(64, 4)
