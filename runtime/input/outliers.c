/* In a tail that falls as a power, the logarithm of the ratio of the i-th largest value to the next, times i,
 * is exponentially distributed with one mean: the tail's index, as in Hill's estimator. A value is wild if
 * the step up to it is many times what the steps below it lead one to expect. */
#include "runtime/input/outliers.h"

#include <math.h>
#include <string.h>

#include "format/base/number.h"
#include "format/base/numeric.h"

/* More than a few values that lie far out are mistakes if they are rare, and else a cluster. */
enum { FEW_WILD_VALUES = 5, MOST_WILD_VALUES = 24, ROWS_PER_MISTAKE = 50 };
enum { MOST_STEPS = 20 }; /* below a value, that it is judged by */

/* What it takes to call a value wild. Distances count from the origin. */
struct evidence {
    uint32_t least_steps; /* below it, to estimate the tail's index from */
    double least_ratio;   /* of its distance to that of the next value */
    double indices;       /* the logarithm of that ratio, in tail indices */
};

/* By the first, about one power tail in a thousand has a wild value, and a normal sample has one from about
 * 20 deviations on. The second serves where there are too few different values for that, as in ratings. */
static const struct evidence any_value = {8, 4, 12}, among_few = {1, 50, 6}, missing_code = {1, 2, 4};

static void add_to_tail(struct tail *tail, double value, uint32_t row)
{
    uint32_t place = tail->count;
    while (place > 0 && tail->at[place - 1].value < value)
        place--;
    const bool repeated = place > 0 && tail->at[place - 1].value == value;
    tail->rows++;
    if (repeated)
        tail->at[place - 1].repeats++;
    if (repeated || place == TAIL_LENGTH)
        return;
    tail->count += tail->count < TAIL_LENGTH;
    memmove(tail->at + place + 1, tail->at + place, (tail->count - 1 - place) * sizeof *tail->at);
    tail->at[place] = (struct extreme){value, .row = row};
}

void snni_tails_add(struct tails *tails, double value, uint32_t row)
{
    add_to_tail(&tails->low, -value, row);
    add_to_tail(&tails->high, value, row);
}

/* 99, -999 and 9999.9, or a negative number among others that are not. */
static bool looks_like_a_code(double value, double next)
{
    const struct number_text digits = snni_number_text(fabs(value), 7);
    return (fabs(value) >= 99 && !digits.text[strspn(digits.text, "9.")]) || (value < 0 && next >= 0);
}

/* The middle of the values between the tails; or if they are so few that the tails meet, their far side. */
static double find_origin(const struct tail *tail, const struct tail *opposite)
{
    const double inner = tail->at[TAIL_LENGTH - 1].value, other = -opposite->at[TAIL_LENGTH - 1].value;
    return tail->count == TAIL_LENGTH && inner > other ? (inner + other) / 2
                                                       : -opposite->at[tail->count / 4].value;
}

/* How many of the tail's values are wild. `sign` turns them back into the column's. A 0 never is, as amounts
 * are often either that or large. */
static uint32_t count_wild(const struct tail *tail, const struct tail *opposite, double sign)
{
    const double origin = find_origin(tail, opposite);
    double steps[TAIL_LENGTH];
    uint32_t count = 0;
    const uint32_t most = tail->count < TAIL_LENGTH ? tail->count / 2 : MOST_WILD_VALUES + MOST_STEPS;
    for (; count < most && tail->at[count + 1].value > origin; count++)
        steps[count] = log((tail->at[count].value - origin) / (tail->at[count + 1].value - origin));

    uint32_t wild = 0, rows = 0;
    for (uint32_t i = 0; i < smaller(count, MOST_WILD_VALUES) && tail->at[i].value != 0; i++) {
        rows += 1 + tail->at[i].repeats;
        if (i >= FEW_WILD_VALUES && rows > tail->rows / ROWS_PER_MISTAKE)
            break;
        const bool code = looks_like_a_code(sign * tail->at[i].value, sign * tail->at[i + 1].value);
        const uint32_t below = (uint32_t)smaller(count - i - 1, MOST_STEPS);
        const bool few = tail->count < TAIL_LENGTH && below < any_value.least_steps;
        const struct evidence needed = code ? missing_code : few ? among_few : any_value;
        double sum = 0;
        for (uint32_t k = 1; k <= below; k++)
            sum += k * steps[i + k];
        if (below >= needed.least_steps &&
            steps[i] > fmax(log(needed.least_ratio), needed.indices * sum / below))
            wild = i + 1;
    }
    return wild;
}

struct outliers snni_find_outliers(const struct tails *tails)
{
    const uint32_t low = count_wild(&tails->low, &tails->high, -1),
                   high = count_wild(&tails->high, &tails->low, 1);
    const struct extreme lowest = {-tails->low.at[0].value, .row = tails->low.at[0].row};
    return (struct outliers){.least = -tails->low.at[low].value,
                             .most = tails->high.at[high].value,
                             .found = low || high,
                             .first = high ? tails->high.at[0] : lowest};
}
