/* Whether a table holds pictures, and at which end of a row their label stands. */
#include "format/guess/guess.h"

enum { LARGE_PICTURE = 256 /* pixels: fewer columns may make a square by chance */ };

/* Labels take most of the values between their least and their most. The corner of a picture does not. */
static bool looks_like_labels(const struct survey *survey, uint32_t column)
{
    const struct tally *tally = &survey->tallies[column];
    if (is_constant(survey, column) || !is_listed(survey, column))
        return false;
    const double span = tally->most - tally->least + 1;
    return !tally->counts[CELL_NUMBER] || (!tally->fractional && span <= 4 * tally->values.distinct &&
                                           (span <= 128 || tally->most > UINT8_MAX));
}

/* A corner shows the background in most rows. */
static bool is_mostly_constant(const struct survey *survey, uint32_t column)
{
    const struct dictionary *values = &survey->tallies[column].values;
    for (uint32_t i = 0; i < values->count; i++)
        if (values->entries[i].uses > survey->rows - survey->rows / 5)
            return true;
    return is_constant(survey, column);
}

/* Pixels are bytes, or fractions of 1. */
static bool is_pixel(const struct tally *tally)
{
    return !tally->counts[CELL_TEXT] && !tally->counts[CELL_MISSING] && tally->least >= -1 &&
           tally->most <= (tally->fractional ? 1 : UINT8_MAX);
}

/* Of grey or of colour. */
static bool is_square(uint32_t pixels)
{
    const double grey = sqrt(pixels), colour = sqrt(pixels / 3.0);
    return grey == floor(grey) || colour == floor(colour);
}

/* The columns between the two ends of a table, if all could be pixels. */
struct interior {
    uint32_t first, last; /* the ends */
    uint32_t count;
    double brightest;
    bool fractions;
};

static bool find_interior(const struct survey *survey, const struct columns *columns,
                          struct interior *interior)
{
    *interior = (struct interior){.last = columns->width - 1};
    while (interior->first < interior->last && !is_candidate(&columns->at[interior->first]))
        interior->first++;
    while (interior->first < interior->last && !is_candidate(&columns->at[interior->last]))
        interior->last--;
    for (uint32_t i = interior->first + 1; i < interior->last; i++) {
        if (!is_candidate(&columns->at[i]))
            continue;
        if (!is_pixel(&survey->tallies[i]))
            return false;
        interior->count++;
        interior->fractions |= survey->tallies[i].fractional;
        interior->brightest = fmax(interior->brightest, survey->tallies[i].most);
    }
    return interior->count + 2 >= FEWEST_PIXELS;
}

static bool is_unlike(const struct survey *survey, uint32_t column, const struct interior *interior)
{
    const struct tally *end = &survey->tallies[column];
    const bool brighter = end->most > interior->brightest && interior->brightest < BRIGHT_PIXEL;
    return !is_constant(survey, column) &&
           (!is_pixel(end) || brighter || (end->fractional && !interior->fractions));
}

int32_t snni_guess_image_label(const struct survey *survey, const struct columns *columns, bool *image)
{
    struct interior interior;
    *image = find_interior(survey, columns, &interior);
    if (!*image)
        return ABSENT;
    const uint32_t first = interior.first, last = interior.last, width = interior.count + 2;
    const bool dark_corner = is_mostly_constant(survey, last) && !looks_like_labels(survey, last);
    const bool large = width >= LARGE_PICTURE, whole = is_square(width) && (large || dark_corner);
    *image = whole || is_square(width - 1) || dark_corner || (large && interior.brightest == UINT8_MAX);
    if (!*image)
        return ABSENT;

    const uint32_t ends[] = {last, first};
    for (int i = 0; i < 2; i++)
        if (is_unlike(survey, ends[i], &interior))
            return (int32_t)ends[i];
    for (int i = 0; i < 2; i++)
        if (looks_like_labels(survey, ends[i]) && !(whole && is_mostly_constant(survey, ends[i])))
            return (int32_t)ends[i];
    *image = whole || is_constant(survey, last);
    return *image && !whole && !is_constant(survey, first) ? (int32_t)first : ABSENT;
}
