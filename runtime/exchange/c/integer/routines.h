#include <stddef.h>
#include <stdint.h>

/* A network's values are 16-bit counts of a unit, which has been folded into the constants that make and read
 * them. A probability of 1 counts ONE. No result depends on the width of an int, and none can overflow. */
#define ONE 32000
#define LIMIT 1000000000 /* of an answer, so that the difference of two fits 32 bits */
#define MISSING INT32_MIN

struct row {
    const int32_t *in;
    int16_t *values;
    int32_t *out;
};

/* An operation reads at `from`, and writes `width` numbers at `to`. Its routine explains the rest. */
struct int_op {
    void (*run)(const struct int_op *op, const struct row *row);
    size_t from, other, to, width;
    const int32_t *longs;
    const int16_t *shorts;
    const int8_t *bytes;
};

static int16_t saturated(int64_t x)
{
    return (int16_t)(x > 32767 ? 32767 : x < -32767 ? -32767 : x);
}

/* A factor is two shorts: a multiplier, and the power of 2 to divide by. Rounds to the nearest. */
static int64_t scaled(int64_t x, const int16_t *factor)
{
    const int64_t product = x * factor[0], half = (int64_t)1 << factor[1] >> 1;
    return product < 0 ? -((half - product) >> factor[1]) : (half + product) >> factor[1];
}

/* Rounds to the nearest. A chip that cannot divide then needs the compiler's unsigned routine alone. */
static int32_t divided(int32_t x, uint32_t divisor)
{
    const int32_t quotient = (int32_t)(((uint32_t)(x < 0 ? -x : x) + divisor / 2) / divisor);
    return x < 0 ? -quotient : quotient;
}

/* A curve joins knots by straight lines, and is level beyond them. Its longs are their number and their x in
 * rising order. Its shorts are the y of a missing value and their y. */
static int16_t on_curve(int32_t x, const int32_t *xs, const int16_t *ys)
{
    size_t low = 1, high = (size_t)xs[0];
    if (x <= xs[low])
        return ys[x == MISSING ? 0 : low];
    if (x >= xs[high])
        return ys[high];
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(xs[middle] <= x ? &low : &high) = middle;
    }
    uint32_t whole = (uint32_t)xs[high] - (uint32_t)xs[low], part = (uint32_t)x - (uint32_t)xs[low];
    for (; whole > 32767; whole >>= 1)
        part >>= 1;
    return (int16_t)(ys[low] + divided(((int32_t)ys[high] - ys[low]) * (int32_t)part, whole));
}

/* Takes several columns through one curve. */
static void encode_columns(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = on_curve(row->in[op->from + i], op->longs, op->shorts);
}

/* Takes one column through several curves. */
static void encode_bins(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0, at = 0; i < op->width; i++, at += 1 + (size_t)op->longs[at])
        row->values[op->to + i] = on_curve(row->in[op->from], op->longs + at, op->shorts + at);
}

/* The first long stands in for a missing value. */
static int32_t filled(const struct int_op *op, const struct row *row)
{
    return row->in[op->from] == MISSING ? op->longs[0] : row->in[op->from];
}

/* The further longs are the values that turn each input on. The short is what it then counts. */
static void encode_one_hot(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = (int16_t)(filled(op, row) == op->longs[1 + i] ? op->shorts[0] : 0);
}

/* The further longs are the high and the low half of the turns that a unit makes, in 2^-64, and the turns at
 * 0, in 2^-32. Whole turns wrap away. The result counts inputs, in 2^-32. */
static uint64_t place_in_cycle(const struct int_op *op, int32_t x)
{
    const uint64_t rate = (uint64_t)(uint32_t)op->longs[1] << 32 | (uint32_t)op->longs[2];
    const uint32_t turns = (uint32_t)((uint64_t)x * rate >> 32) + (uint32_t)op->longs[3];
    return (uint64_t)turns * op->width;
}

/* The two inputs beside the column's place in a cycle share the short. If `other` is 1, the first has it all.
 */
static void encode_cycle(const struct int_op *op, const struct row *row)
{
    const int32_t x = filled(op, row), all = x == MISSING ? 0 : op->shorts[0];
    const uint64_t place = place_in_cycle(op, x), past = op->other ? 0 : place & UINT32_MAX;
    const size_t first = (size_t)(place >> 32), second = first + 1 < op->width ? first + 1 : 0;
    const int32_t share = (int32_t)(past * (uint64_t)all >> 32);
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = (int16_t)(i == first ? all - share : i == second ? share : 0);
}

/* An axis is five longs: its first value and its cells, then the cells to a unit and those before the first
 * value, then the power of 2 that divides these two. Cell 0 is for a missing value, and 1 for those below. */
static int32_t cell_on_axis(int32_t x, const int32_t *axis)
{
    if (x == MISSING || x < axis[0])
        return x != MISSING;
    const int64_t place = (((int64_t)x - axis[0]) * axis[2] + axis[3]) >> axis[4];
    return 2 + (int32_t)(place < axis[1] ? place : axis[1]);
}

/* An embedding by two columns. The longs are their axes, the number of entries, and each entry's two cells in
 * rising order. The shorts are the embeddings. The first entry answers for all cells that are not listed. */
static void encode_lookup(const struct int_op *op, const struct row *row)
{
    const int32_t a = cell_on_axis(row->in[op->from], op->longs);
    const int32_t b = cell_on_axis(row->in[op->other], op->longs + 5), *keys = op->longs + 11;
    size_t low = 0;
    for (size_t high = (size_t)op->longs[10]; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        const int32_t *key = keys + 2 * middle;
        *(key[0] < a || (key[0] == a && key[1] <= b) ? &low : &high) = middle;
    }
    const size_t entry = keys[2 * low] == a && keys[2 * low + 1] == b ? low : 0;
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = op->shorts[entry * op->width + i];
}

/* 512 products fit in 32 bits, which are quicker than 64 on a small chip. */
static int64_t dot(const int8_t *weights, const int16_t *x, size_t count)
{
    int64_t sum = 0;
    for (size_t k = 0; k < count;) {
        int32_t part = 0;
        for (const size_t end = count - k > 512 ? k + 512 : count; k < end; k++)
            part += (int32_t)weights[k] * x[k];
        sum += part;
    }
    return sum;
}

/* Each unit has `other` bytes of weights, a factor, and a long for its bias. */
static void dense(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0; i < op->width; i++) {
        const int64_t sum = dot(op->bytes + i * op->other, row->values + op->from, op->other);
        row->values[op->to + i] = saturated(scaled(sum, op->shorts + 2 * i) + op->longs[i]);
    }
}

/* Each unit has a factor for a 256th of its sum, then `other` shorts of weights, and a long for its bias. */
static void dense_16(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0; i < op->width; i++) {
        const int16_t *factor = op->shorts + i * (2 + op->other), *weights = factor + 2;
        int64_t sum = 0;
        for (size_t k = 0; k < op->other; k++)
            sum += (int32_t)((int32_t)weights[k] * row->values[op->from + k]);
        row->values[op->to + i] = saturated(scaled(sum / 256, factor) + op->longs[i]);
    }
}

/* Takes values through a curve. */
static void pointwise(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = on_curve(row->values[op->from + i], op->longs, op->shorts);
}

/* The values at `from` and at `other` each have a factor. */
static void add(const struct int_op *op, const struct row *row)
{
    const int16_t *a = row->values + op->from, *b = row->values + op->other;
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = saturated(scaled(a[i], op->shorts) + scaled(b[i], op->shorts + 2));
}

static uint32_t square_root(uint64_t x)
{
    uint32_t root = 0;
    for (uint32_t bit = (uint32_t)1 << 31; bit; bit >>= 1)
        if ((uint64_t)(root | bit) * (root | bit) <= x)
            root |= bit;
    return root;
}

/* Takes away the mean if `other` is 1, and divides by the root mean square, which gives counts of 2^-12. Each
 * unit has a factor for those and a long for its bias. A last long is the root of epsilon, in 2^-4. */
static void norm(const struct int_op *op, const struct row *row)
{
    const int16_t *x = row->values + op->from;
    const int64_t width = (int64_t)op->width, least = op->longs[op->width];
    int64_t sum = 0, squares = 0;
    for (size_t i = 0; op->other && i < op->width; i++)
        sum += x[i];
    const int64_t mean = 16 * sum / width;
    for (size_t i = 0; i < op->width; i++)
        squares += ((int64_t)x[i] * 16 - mean) * ((int64_t)x[i] * 16 - mean);
    const int64_t root = square_root((uint64_t)(squares / width + least * least + 1));
    for (size_t i = 0; i < op->width; i++) {
        const int64_t standard = ((int64_t)x[i] * 16 - mean) * 4096 / root;
        row->values[op->to + i] = saturated(scaled(standard, op->shorts + 2 * i) + op->longs[i]);
    }
}

static int32_t largest_of(const int16_t *x, size_t count)
{
    int32_t largest = x[0];
    for (size_t i = 1; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    return largest;
}

/* Takes each value less the largest through the first curve, which is the exponential. Returns the sum. */
static int32_t exponentials(const struct int_op *op, const struct row *row)
{
    const int32_t largest = largest_of(row->values + op->from, op->width);
    int32_t sum = 0;
    for (size_t i = 0; i < op->width; i++) {
        row->values[op->to + i] = on_curve(row->values[op->from + i] - largest, op->longs, op->shorts);
        sum += row->values[op->to + i];
    }
    return sum;
}

static void softmax(const struct int_op *op, const struct row *row)
{
    const int32_t sum = exponentials(op, row);
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = (int16_t)divided((int32_t)row->values[op->to + i] * ONE, (uint32_t)sum);
}

/* A second curve is the logarithm of the sum. A factor for the values follows it. */
static void log_softmax(const struct int_op *op, const struct row *row)
{
    const size_t second = 1 + (size_t)op->longs[0], factor = second + 1 + (size_t)op->longs[second];
    const int16_t *x = row->values + op->from;
    const int32_t largest = largest_of(x, op->width);
    const int16_t logarithm = on_curve(exponentials(op, row), op->longs + second, op->shorts + second);
    for (size_t i = 0; i < op->width; i++)
        row->values[op->to + i] = saturated(scaled(x[i] - largest, op->shorts + factor) - logarithm);
}

/* Each output has a factor, and a long for its offset. It joins the mean of the `other` earlier members. */
static void answer(const struct int_op *op, const struct row *row)
{
    for (size_t i = 0; i < op->width; i++) {
        const int64_t exact = scaled(row->values[op->from + i], op->shorts + 2 * i) + op->longs[i];
        const int32_t own = (int32_t)(exact > LIMIT ? LIMIT : exact < -LIMIT ? -LIMIT : exact);
        row->out[i] = op->other ? row->out[i] + divided(own - row->out[i], (uint32_t)op->other + 1) : own;
    }
}
