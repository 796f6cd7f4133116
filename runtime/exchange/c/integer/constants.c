/* Builds a program: rounds numbers into its constants, and fits curves to functions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/exchange/c/integer/program.h"

void snni_int_begin(struct int_program *program, struct int_entry entry)
{
    for (int type = 0; type < CONSTANT_TYPES; type++)
        entry.starts[type] = program->constants[type].size;
    snni_put_bytes(&program->entries, &entry, sizeof entry);
}

bool snni_int_failed(const struct int_program *program)
{
    bool failed = program->entries.failed;
    for (int type = 0; type < CONSTANT_TYPES; type++)
        failed |= program->constants[type].failed;
    return failed;
}

void snni_int_free(struct int_program *program)
{
    free(program->entries.bytes);
    for (int type = 0; type < CONSTANT_TYPES; type++)
        free(program->constants[type].bytes);
}

static double within(double value, double limit)
{
    return isnan(value) ? 0 : fmin(fmax(value, -limit), limit);
}

int32_t snni_int_nearest(double value)
{
    return (int32_t)round(within(value, INT32_MAX));
}

void snni_int_bits(struct int_program *program, uint32_t bits)
{
    snni_put_u32(&program->constants[LONGS], bits);
}

void snni_int_long(struct int_program *program, double value)
{
    snni_int_bits(program, (uint32_t)snni_int_nearest(value));
}

void snni_int_short(struct int_program *program, double value)
{
    const int16_t count = (int16_t)round(within(value, LARGEST_COUNT));
    snni_put_bytes(&program->constants[SHORTS], &count, sizeof count);
}

void snni_int_factor(struct int_program *program, double factor)
{
    enum { MOST_SHIFT = 62 };
    int shift = 0;
    while (factor != 0 && shift < MOST_SHIFT && ldexp(fabs(factor), shift + 1) <= LARGEST_COUNT)
        shift++;
    snni_int_short(program, ldexp(factor, shift));
    snni_int_short(program, shift);
}

/* ---- Curves ---- */

/* A line may miss its function by so many counts, which is far less than 8-bit weights do to a sum. */
enum { TOLERANCE = 4, PROBES = 64 };

struct curve {
    struct int_program *program;
    curve_fn *function;
    const void *user;
};

struct knot {
    double x, y;
};

static struct knot knot_at(const struct curve *curve, double x)
{
    return (struct knot){x, within(curve->function(curve->user, x), LARGEST_COUNT)};
}

static void add_knot(const struct curve *curve, struct knot knot)
{
    snni_int_long(curve->program, knot.x);
    snni_int_short(curve->program, knot.y);
}

/* Adds the knots after `left`, up to `right`. A line is split where it misses most, so a kink gets a knot. */
static void add_knots(const struct curve *curve, struct knot left, struct knot right)
{
    while (left.x < right.x) {
        struct knot split = right;
        double worst = TOLERANCE;
        for (int i = 1; i < PROBES; i++) {
            const struct knot probe = knot_at(curve, round(left.x + (right.x - left.x) * i / PROBES));
            const double line = left.y + (right.y - left.y) * (probe.x - left.x) / (right.x - left.x);
            if (fabs(probe.y - line) > worst) {
                worst = fabs(probe.y - line);
                split = probe;
            }
        }
        if (split.x < right.x)
            add_knots(curve, left, split);
        else
            add_knot(curve, right);
        left = split;
    }
}

void snni_int_curve(struct int_program *program, curve_fn *function, const void *user, double low,
                    double high)
{
    const struct curve curve = {program, function, user};
    const struct byte_writer *longs = &program->constants[LONGS];
    const size_t start = longs->size;
    const struct knot first = knot_at(&curve, snni_int_nearest(floor(low)));
    add_knot(&curve, knot_at(&curve, NAN));
    add_knot(&curve, first);
    add_knots(&curve, first, knot_at(&curve, snni_int_nearest(ceil(high))));
    const int32_t knots = (int32_t)((longs->size - start) / sizeof(int32_t)) - 1;
    if (!longs->failed)
        memcpy(longs->bytes + start, &knots, sizeof knots);
}
