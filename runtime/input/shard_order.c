#include "runtime/input/shard_order.h"

#include "format/base/numeric.h"

/* The sequences that an epoch's key gives rise to. */
enum { STRIPE_ORDERS, STRIPE_STARTS, SHARD_ORDERS };

uint32_t snni_shard_count(const struct shard_order *order)
{
    return (uint32_t)divide_up(order->rows, order->shard_rows);
}

uint32_t snni_rows_in_shard(const struct shard_order *order, uint32_t index)
{
    return (uint32_t)smaller(order->shard_rows, order->rows - index * order->shard_rows);
}

/* Of a shard of `rows`, those that come from the stripes before `stripe`. */
static uint32_t before_stripe(const struct shard_order *order, uint32_t rows, uint32_t stripe)
{
    return (uint32_t)((uint64_t)rows * stripe / order->stripes);
}

static uint32_t from_stripe(const struct shard_order *order, uint32_t rows, uint32_t stripe)
{
    return before_stripe(order, rows, stripe + 1) - before_stripe(order, rows, stripe);
}

struct stripe_block snni_stripe_block(const struct shard_order *order, struct shard_id shard, uint32_t stripe)
{
    const uint32_t rows = snni_rows_in_shard(order, shard.index);
    const uint32_t at = before_stripe(order, rows, stripe), count = from_stripe(order, rows, stripe);
    if (!shard.key || count == 0)
        return (struct stripe_block){at, {{shard.index * order->shard_rows + at, count}}};

    /* A stripe has a block for each full shard, and then its part of the short one. */
    const uint32_t full = order->rows / order->shard_rows, rest = order->rows % order->shard_rows;
    const uint32_t first =
        full * before_stripe(order, order->shard_rows, stripe) + before_stripe(order, rest, stripe);
    const uint32_t block_rows = from_stripe(order, order->shard_rows, stripe);
    const uint32_t length = full * block_rows + from_stripe(order, rest, stripe);

    const uint32_t stripe_key = random_at(random_at(shard.key, STRIPE_ORDERS), stripe);
    const uint32_t start = random_at(random_at(shard.key, STRIPE_STARTS), stripe) % length;
    const uint32_t block = shard.index < full ? permute(stripe_key, shard.index, full) : full;
    const uint32_t offset = (start + block * block_rows) % length;
    const uint32_t unwrapped = (uint32_t)smaller(count, length - offset);
    return (struct stripe_block){at, {{first + offset, unwrapped}, {first, count - unwrapped}}};
}

/* A shard of all the rows is the same in every epoch, and is shuffled as rows in memory are. */
struct shard_id snni_shard_of(const struct shard_order *order, const struct step *step)
{
    return (struct shard_id){order->rows > order->shard_rows ? step->order_key : 0,
                             step->first / order->shard_rows};
}

struct step snni_step_in_shard(const struct shard_order *order, struct step step)
{
    const struct shard_id shard = snni_shard_of(order, &step);
    step.first %= order->shard_rows;
    if (shard.key)
        step.order_key = random_at(random_at(shard.key, SHARD_ORDERS), shard.index) | 1;
    return step;
}
