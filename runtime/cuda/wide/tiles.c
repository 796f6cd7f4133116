/* Chooses the tiles of the wide strategy's matmuls, and how the batch of each gradient is split. */
#include "runtime/cuda/wide/wide.h"
#include "runtime/plan/gpu/cost.h"

/* Fitted on an H100, like those of cost.h. */
#define SQUARES_US 0.081       /* for a multiprocessor to multiply one plane of a square by another */
#define BY_WARPS 3.2           /* times as long without warpgroups */
#define SQUARE_ALONE_US 0.08   /* for it to take one in */
#define SQUARE_SHARED_US 0.1   /* the same while all others do */
#define EPILOGUE_SQUARE_US 0.9 /* for the epilogue of one square of a tile's width */
#define MEMORY_BYTES_PER_US 2.6e6
#define UPDATE_BYTES_PER_US 40e3 /* for one multiprocessor, in and out */

struct sizing {
    const struct plan *plan;
    const struct packing_plan *packing;
    struct tile_limits limits;
};

/* In squares. */
struct extent {
    int m, n, k;
};

double snni_moving_us(double bytes)
{
    return LAUNCH_US + FIRST_LOAD_US + bytes / MEMORY_BYTES_PER_US;
}

int snni_wide_stages(const struct plan *plan, int stage_squares)
{
    const size_t others = state_of(plan)->warpgroups ? STRIPS_BYTES + RING_EXTRA_BYTES : 0;
    const size_t stage = (size_t)stage_squares * SQUARE_BYTES;
    return (int)smaller((plan->device.gpu.shared_bytes - others) / stage, MOST_STAGES);
}

/* Shared memory has to hold two slices, and a ring a stage for each loader. */
bool snni_wide_tile_fits(const struct plan *plan, int planes, int tile_m, int tile_n)
{
    const bool narrow = !state_of(plan)->warpgroups || planes == EXACT_PLANES;
    const int stages = snni_wide_stages(plan, tile_m + tile_n);
    return tile_m <= TALLEST_TILE && tile_n <= (narrow ? NARROW_TILE : WIDEST_TILE) && stages >= 2 * planes &&
           (!state_of(plan)->warpgroups || stages >= LOADERS);
}

static bool fits(const struct sizing *s, int tile_m, int tile_n)
{
    return snni_wide_tile_fits(s->plan, (int)s->packing->planes, tile_m, tile_n);
}

static bool may_take(const struct sizing *s, struct extent size, int tile_m, int tile_n)
{
    if (tile_m > size.m || tile_n > size.n || !fits(s, tile_m, tile_n))
        return false;
    if (s->limits.largest)
        return (tile_m == size.m || !fits(s, tile_m + 1, tile_n)) &&
               (tile_n == size.n || !fits(s, tile_m, tile_n + 1));
    return !s->limits.widest || tile_n <= s->limits.widest;
}

static size_t tile_count(struct extent size, int tile_m, int tile_n)
{
    return divide_up((size_t)size.m, (size_t)tile_m) * divide_up((size_t)size.n, (size_t)tile_n);
}

/* For one slice of a tile, while `blocks` work. A tile of one square's width waits for shared memory. */
static double slice_us(const struct sizing *s, double tile_m, double tile_n, size_t blocks)
{
    const double planes = s->packing->planes, passes = planes == EXACT_PLANES ? 6 : planes;
    const double crowd = fmin((double)blocks / s->plan->device.gpu.multiprocessors, 1);
    const double loading = planes * (tile_m + tile_n) * fmax(SQUARE_ALONE_US, crowd * SQUARE_SHARED_US);
    const double multiplying = passes * fmax(tile_m, 1.3) * fmax(tile_n, 1.2) * SQUARES_US *
                               (state_of(s->plan)->warpgroups ? 1 : BY_WARPS);
    return fmax(loading, multiplying) + 0.1 * fmin(loading, multiplying);
}

static double epilogue_us(const struct sizing *s, double tile_m, double tile_n)
{
    return tile_n * EPILOGUE_SQUARE_US * (0.75 + 0.25 * tile_m * s->packing->planes);
}

double snni_tile_layer(const struct site *site, struct tile_limits limits, struct stage *stage)
{
    const struct program *program = site->program;
    const struct op *op = &program->ops[stage->first_op];
    const struct sizing s = {site->plan, packing_of(site->plan, program), limits};
    const struct extent size = {squares(program->rows), squares(program->values[op->out].width),
                                squares(program->values[op->in].width)};
    const bool scored = stage->op_count == 2;
    const double bytes = (double)s.packing->planes * SQUARE_BYTES *
                         ((double)size.m * (size.k + size.n * (op->other ? 2 : 1)) + (double)size.n * size.k);
    double best = INFINITY;
    for (int tile_m = TALLEST_TILE; tile_m > 0; tile_m--)
        for (int tile_n = WIDEST_TILE; tile_n > 0; tile_n--) {
            if (scored ? tile_n != size.n || tile_m > size.m || !fits(&s, tile_m, tile_n)
                       : !may_take(&s, size, tile_m, tile_n))
                continue;
            const size_t tiles = tile_count(size, tile_m, tile_n);
            const double rounds = waves(&s.plan->device.gpu, tiles);
            /* Over several rounds, a block gets its share of the narrower tiles at the edge. */
            const double mean_n = size.n / (double)divide_up((size_t)size.n, (size_t)tile_n),
                         width = mean_n + (tile_n - mean_n) / rounds;
            const double us = rounds * (size.k * slice_us(&s, tile_m, width, tiles) +
                                        epilogue_us(&s, tile_m, width) * (scored ? 2 : 1));
            if (us < best) {
                best = us;
                stage->tile_rows = (uint32_t)tile_m * SQUARE;
                stage->tile_units = (uint32_t)tile_n * SQUARE;
            }
        }
    return snni_moving_us(0) + fmax(best, bytes / MEMORY_BYTES_PER_US);
}

/* ---- Gradients. The matmuls of several layers share a launch, so their tiles are chosen together. */

struct gradients {
    struct sizing sizing;
    int count;
    struct extent sizes[MAX_WIDE_JOBS];
    double bytes_per_update; /* that an update moves for one parameter */
};

struct choice {
    struct gradient_tiles of[MAX_WIDE_JOBS];
    double microseconds;
};

static bool waits_for_update(const struct gradients *g, struct gradient_tiles tiles)
{
    return tiles.splits > 1 || g->sizing.packing->fp16;
}

static double item_us(const struct gradients *g, int job, struct gradient_tiles tiles, size_t blocks)
{
    const double k_size = (double)divide_up((size_t)g->sizes[job].k, tiles.splits);
    const double updating =
        tiles.n * (2.2 + tiles.m * SQUARE * SQUARE * g->bytes_per_update / UPDATE_BYTES_PER_US);
    return k_size * slice_us(&g->sizing, tiles.m, tiles.n, blocks) +
           (waits_for_update(g, tiles) ? epilogue_us(&g->sizing, tiles.m, tiles.n) : updating);
}

/* Item i goes to block i % blocks, so the busiest block is one at which some layer's items begin. What the
 * partials add to an update launch counts too. */
static double choice_us(const struct gradients *g, const struct choice *choice)
{
    size_t starts[MAX_WIDE_JOBS + 1] = {0};
    double each[MAX_WIDE_JOBS], busiest = 0, update_bytes = 0, operand_bytes = 0;
    for (int job = 0; job < g->count; job++) {
        const struct gradient_tiles tiles = choice->of[job];
        const struct extent size = g->sizes[job];
        starts[job + 1] = starts[job] + tile_count(size, tiles.m, tiles.n) * tiles.splits;
        operand_bytes += (double)(size.m + size.n) * size.k * g->sizing.packing->planes * SQUARE_BYTES;
        if (waits_for_update(g, tiles))
            update_bytes +=
                (double)size.m * size.n * SQUARE * SQUARE * (4 * tiles.splits + g->bytes_per_update);
    }
    const size_t blocks = smaller(starts[g->count], g->sizing.plan->device.gpu.multiprocessors);
    for (int job = 0; job < g->count; job++)
        each[job] = item_us(g, job, choice->of[job], blocks);
    for (int first = 0; first < g->count; first++) {
        const size_t before = blocks - 1 - starts[first] % blocks;
        double sum = 0;
        for (int job = 0; job < g->count; job++) {
            const size_t items = (starts[job + 1] + before) / blocks - (starts[job] + before) / blocks;
            sum += each[job] * (double)items;
        }
        busiest = fmax(busiest, sum);
    }
    return snni_moving_us(operand_bytes / 4) + busiest +
           (update_bytes > 0 ? snni_moving_us(update_bytes) : 0);
}

/* Within the limits, and so that no split is empty. */
static uint16_t splits_near(const struct gradients *g, double wanted)
{
    const struct tile_limits *limits = &g->sizing.limits;
    const size_t most =
        limits->most_splits ? limits->most_splits : g->sizing.plan->device.gpu.multiprocessors;
    const size_t k_size = (size_t)g->sizes[0].k,
                 splits = larger((size_t)fmax(ceil(wanted), 1), limits->least_splits);
    return (uint16_t)divide_up(k_size, divide_up(k_size, smaller(splits, most)));
}

static void keep_if_better(const struct gradients *g, struct choice choice, struct choice *best)
{
    choice.microseconds = choice_us(g, &choice);
    if (choice.microseconds < best->microseconds)
        *best = choice;
}

/* Gives each layer the largest tile within `most`, and tries ever shorter items for all of them. */
static void try_even_items(const struct gradients *g, struct gradient_tiles most, struct choice *best)
{
    struct choice choice = {0};
    double slices[MAX_WIDE_JOBS], longest = 0;
    for (int job = 0; job < g->count; job++) {
        const struct extent size = g->sizes[job];
        struct gradient_tiles *tiles = &choice.of[job];
        *tiles = (struct gradient_tiles){(uint8_t)smaller(most.m, (size_t)size.m),
                                         (uint8_t)smaller(most.n, (size_t)size.n), 1};
        if (!may_take(&g->sizing, size, tiles->m, tiles->n))
            return;
        slices[job] = slice_us(&g->sizing, tiles->m, tiles->n, SIZE_MAX);
        longest = fmax(longest, slices[job]);
    }
    const uint16_t last = splits_near(g, UINT16_MAX);
    for (int splits = 1; splits <= last; splits += 1 + splits / 16) {
        for (int job = 0; job < g->count; job++)
            choice.of[job].splits = splits_near(g, splits * slices[job] / longest);
        keep_if_better(g, choice, best);
    }
}

/* Tries other tiles and splits for one layer alone. */
static void try_others(const struct gradients *g, int job, struct choice *best)
{
    struct choice choice = *best;
    const double had = choice.of[job].splits;
    const double splits[] = {1, had / 2, had - 1, had, had + 1, 2 * had, 4 * had, 8 * had, 16 * had};
    for (int m = 1; m <= TALLEST_TILE; m++)
        for (int n = 1; n <= WIDEST_TILE; n++)
            for (size_t i = 0; i < COUNT_OF(splits) && may_take(&g->sizing, g->sizes[job], m, n); i++) {
                choice.of[job] = (struct gradient_tiles){(uint8_t)m, (uint8_t)n, splits_near(g, splits[i])};
                keep_if_better(g, choice, best);
            }
}

double snni_tile_gradients(struct plan *plan, struct tile_limits limits, const struct op *ops, int count)
{
    struct gradients g = {{plan, packing_of(plan, &plan->train), limits}, .count = count};
    g.bytes_per_update = 8 + 8 * optimizer_moments(&plan->request.optimizer) + 2 * g.sizing.packing->planes;
    for (int job = 0; job < count; job++) {
        const struct layer *layer = &plan->layers[ops[job].layer];
        g.sizes[job] =
            (struct extent){squares(layer->fan_out), squares(layer->fan_in), squares(plan->train.rows)};
    }
    struct choice best = {.microseconds = INFINITY};
    for (int m = 1; m <= TALLEST_TILE; m++)
        for (int n = 1; n <= WIDEST_TILE; n++)
            if (fits(&g.sizing, m, n))
                try_even_items(&g, (struct gradient_tiles){(uint8_t)m, (uint8_t)n, 1}, &best);
    for (int turn = 0; turn < 2 * count && isfinite(best.microseconds); turn++)
        try_others(&g, turn % count, &best);
    for (int job = 0; job < count; job++)
        state_of(plan)->gradients[ops[job].layer] = best.of[job];
    return best.microseconds;
}
