/* The order of rows that stream. */
#include "runtime/input/shard_order.h"
#include "tests/train/fixtures.h"

/* Writes the rows of a shard. */
static void list_shard(const struct shard_order *order, struct shard_id name, uint32_t *rows)
{
    uint32_t at = 0;
    for (uint32_t stripe = 0; stripe < order->stripes; stripe++) {
        const struct stripe_block block = snni_stripe_block(order, name, stripe);
        ck_assert_uint_eq(block.at, at);
        for (int run = 0; run < 2; run++)
            for (uint32_t i = 0; i < block.runs[run].count; i++)
                rows[at++] = block.runs[run].first + i;
    }
    ck_assert_uint_eq(at, snni_rows_in_shard(order, name.index));
}

enum { MOST_ROWS = 6000 };

/* The rows of an epoch as a back end meets them, in batches of 4. */
static void list_epoch(const struct shard_order *order, uint32_t key, uint32_t *rows)
{
    static uint32_t shard[MOST_ROWS];
    for (uint32_t first = 0; first < order->rows; first += 4) {
        const struct step step = {.first = first, .order_key = key}, within = snni_step_in_shard(order, step);
        const struct shard_id name = snni_shard_of(order, &step);
        const struct examples examples = {.subset = shard, .count = snni_rows_in_shard(order, name.index)};
        if (within.first == 0)
            list_shard(order, name, shard);
        for (uint32_t row = 0; row < 4 && first + row < order->rows; row++)
            rows[first + row] = example_at(&examples, &within, row);
    }
}

static const struct shard_order deals[] = {{1, 4, 4},     {7, 8, 3},       {8, 8, 8},
                                           {9, 8, 8},     {100, 4, 1},     {101, 12, 12},
                                           {997, 40, 17}, {1000, 200, 64}, {1001, 500, 7}};

TEST_EACH(an_epoch_has_every_row_once, sizeof deals / sizeof *deals)
{
    for (uint32_t key = 0; key < 4; key++) {
        uint32_t rows[MOST_ROWS], seen[MOST_ROWS] = {0}, wrong = 0;
        list_epoch(&deals[_i], key, rows);
        for (uint32_t i = 0; i < deals[_i].rows; i++)
            wrong += rows[i] >= deals[_i].rows || seen[rows[i]]++ || (key == 0 && rows[i] != i);
        ck_assert_uint_eq(wrong, 0);
    }
}
END_TEST

TEST(every_shard_of_a_sorted_file_has_each_class_in_its_share)
{
    const struct shard_order order = {6000, 640, 64};
    for (uint32_t index = 0; index < 9; index++) {
        uint32_t rows[640], by_class[10] = {0};
        list_shard(&order, (struct shard_id){77, index}, rows);
        for (size_t i = 0; i < 640; i++)
            by_class[rows[i] / 600]++;
        for (size_t i = 0; i < 10; i++) /* 64, but for a block at either end */
            ck_assert_msg(by_class[i] >= 50 && by_class[i] <= 80, "%u of class %zu", by_class[i], i);
    }
}
END_TEST

TEST(rows_that_share_a_shard_in_one_epoch_mostly_part_in_the_next)
{
    const struct shard_order order = {6000, 600, 60};
    uint32_t first[MOST_ROWS], second[MOST_ROWS], shard_of[MOST_ROWS], together[10] = {0};
    list_epoch(&order, 1, first);
    list_epoch(&order, 2, second);
    for (uint32_t i = 0; i < 6000; i++)
        shard_of[second[i]] = i / 600;
    for (size_t i = 0; i < 600; i++)
        together[shard_of[first[i]]]++;
    for (size_t i = 0; i < 10; i++) /* 60 by chance, with a deviation of 20 */
        ck_assert_uint_lt(together[i], 150);
}
END_TEST

TEST(the_blocks_of_the_most_rows_that_there_can_be_stay_in_their_stripes)
{
    const struct shard_order order = {INT32_MAX, 1 << 24, 1024};
    const double stripe_rows = (double)order.rows / order.stripes;
    for (uint32_t index = 0; index < snni_shard_count(&order); index++)
        for (uint32_t stripe = 0; stripe < order.stripes; stripe += 341) {
            const struct stripe_block block = snni_stripe_block(&order, (struct shard_id){5, index}, stripe);
            ck_assert_double_gt(block.runs[0].first + 1.0, stripe * stripe_rows);
            ck_assert_double_le(block.runs[0].first + block.runs[0].count, (stripe + 1) * stripe_rows);
        }
}
END_TEST
