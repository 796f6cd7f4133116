/* Numbers as spreadsheets and people write them: 1.234,5 and 1 234,5 and (12) and 12- and $12 and 12 kg. */
#include <string.h>

#include "format/base/memory.h"
#include "format/base/number.h"
#include "format/base/numeric.h"
#include "format/read/cell.h"
#include "format/read/text.h"

enum { LONGEST_NUMBER = 64 };

struct span {
    const char *at, *end;
};

/* Takes `word` off the front, and the spaces after it. */
static bool take(struct span *text, const char *word)
{
    if (text->at == text->end || *text->at != *word)
        return false;
    const size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    for (text->at += length; text->at < text->end && *text->at == ' ';)
        text->at++;
    return true;
}

static bool take_minus(struct span *text)
{
    return !take(text, "+") && (take(text, "-") || take(text, "–"));
}

static const char *take_currency(struct span *text)
{
    static const char *const signs[] = {"$",  "€",   "£",    "¥",    "₹",    "₩",    "₽", "₺",
                                        "R$", "US$", "USD ", "EUR ", "GBP ", "CHF ", "JPY "};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (take(text, signs[i]))
            return signs[i];
    return NULL;
}

/* The digits of a number without their marks, and where the marks stood. */
struct figure {
    char digits[LONGEST_NUMBER + 1];
    size_t count;
    struct {
        char mark;
        size_t place; /* digits before it */
    } marks[LONGEST_NUMBER];
    size_t mark_count;
};

static void take_figure(struct span *text, struct figure *figure)
{
    figure->count = figure->mark_count = 0;
    for (; text->at < text->end; text->at++) {
        const bool curly = text->end - text->at > 3 && !memcmp(text->at, "’", 3);
        const char c = (char)(curly ? '\'' : *text->at), *next = text->at + (curly ? 3 : 1);
        if (is_digit(c)) {
            figure->digits[figure->count++] = c;
        } else if (strchr(".,' ", c) && next < text->end && is_digit(*next)) {
            figure->marks[figure->mark_count].mark = c;
            figure->marks[figure->mark_count++].place = figure->count;
            text->at = next - 1;
        } else {
            return;
        }
    }
}

/* Whether the first `count` marks part the digits before `end` into thousands, or as in India: 12,34,567. */
static bool is_grouped(const struct figure *figure, size_t count, size_t end)
{
    if (count == 0)
        return true;
    const size_t lead = figure->marks[0].place;
    if (lead < 1 || lead > 3 || figure->digits[0] == '0' || end - figure->marks[count - 1].place != 3)
        return false;
    for (size_t i = 1; i < count; i++) {
        const size_t group = figure->marks[i].place - figure->marks[i - 1].place;
        const char mark = figure->marks[i].mark;
        if (mark != figure->marks[0].mark || !(group == 3 || (group == 2 && mark == ',')))
            return false;
    }
    return true;
}

/* Finds how many digits stand before the decimal mark. False if the marks make no number. */
static bool place_point(const struct figure *figure, bool scientific, unsigned conventions, struct cell *cell,
                        size_t *whole)
{
    *whole = figure->count;
    const size_t count = figure->mark_count;
    if (count == 0)
        return true;
    const char last = figure->marks[count - 1].mark;
    const size_t place = figure->marks[count - 1].place;
    const unsigned as_decimal = last == '.' ? CONVENTION_POINT : last == ',' ? CONVENTION_COMMA : 0;
    const bool may_group = !scientific && is_grouped(figure, count, figure->count);
    const bool may_split =
        as_decimal && is_grouped(figure, count - 1, place) && (count == 1 || figure->marks[0].mark != last);
    bool splits = may_split;
    if (may_group && may_split) {
        const unsigned known = conventions & CONVENTIONS_DECIMAL;
        cell->needs = CONVENTIONS_DECIMAL;
        cell->ambiguous =
            known == CONVENTIONS_DECIMAL || (!known && !(last == '.' && conventions & CONVENTION_LONE_POINT));
        splits = known != (as_decimal ^ CONVENTIONS_DECIMAL);
    } else if (as_decimal) {
        cell->shows = (uint8_t)(splits ? as_decimal : as_decimal ^ CONVENTIONS_DECIMAL);
    }
    *whole = splits ? place : figure->count;
    return may_group || may_split;
}

static size_t exponent_length(struct span text)
{
    const char *at = text.at;
    if (at == text.end || (*at++ | 0x20) != 'e')
        return 0;
    at += at < text.end && (*at == '-' || *at == '+');
    const char *digits = at;
    while (at < text.end && is_digit(*at))
        at++;
    return at > digits ? (size_t)(at - text.at) : 0;
}

/* One word without digits, but for a power at its end: kg, %, °C, km/h, m2. */
static bool is_unit(struct span text)
{
    if (text.end - text.at >= UNIT_SIZE)
        return false;
    for (const char *at = text.at; at < text.end; at++) {
        const bool power = at + 1 == text.end && at > text.at && at[-1] == 'm' && (*at == '2' || *at == '3');
        const bool inner = at > text.at && (*at == '/' || *at == '.');
        if (!is_letter(*at) && !(*at & 0x80) && *at != '%' && *at != '$' && !power && !inner)
            return false;
    }
    return true;
}

static void set_unit(struct cell *cell, const char *unit, size_t length)
{
    memcpy(cell->unit, unit, length);
    cell->kind = length ? CELL_QUANTITY : CELL_NUMBER;
}

bool snni_read_dashed_zero(const char *text, size_t length, struct cell *cell)
{
    struct span rest = {text, text + length};
    const char *currency = take_currency(&rest);
    if (!take(&rest, "-"))
        return false;
    currency = currency ? currency : take_currency(&rest);
    if (!currency || rest.at < rest.end)
        return false;
    set_unit(cell, currency, strcspn(currency, " "));
    cell->value = 0;
    return true;
}

bool snni_read_number(const char *text, size_t length, unsigned conventions, struct cell *cell)
{
    if (length > LONGEST_NUMBER)
        return false;
    struct span rest = {text, text + length};
    const char *currency = take_currency(&rest);
    const bool bracketed = text[length - 1] == ')' && take(&rest, "(");
    rest.end -= bracketed;
    bool negative = bracketed || take_minus(&rest);
    currency = currency ? currency : take_currency(&rest);

    struct figure figure;
    take_figure(&rest, &figure);
    const struct span exponent = {rest.at, rest.at + exponent_length(rest)};
    rest.at = exponent.end;
    if (!negative && rest.end - rest.at == 1)
        negative = take(&rest, "-");
    take(&rest, " ");

    struct cell number = *cell;
    size_t whole;
    if (!figure.count || !is_unit(rest) || (currency && rest.at < rest.end) ||
        !place_point(&figure, exponent.at < exponent.end, conventions, &number, &whole))
        return false;
    char plain[LONGEST_NUMBER + 2], *end = copy_to(plain, figure.digits, whole);
    *end++ = '.';
    end = copy_to(end, figure.digits + whole, figure.count - whole);
    end = copy_to(end, exponent.at, (size_t)(exponent.end - exponent.at));
    if (!snni_parse_number(plain, (size_t)(end - plain), &number.value) || !isfinite(number.value))
        return false;

    if (currency)
        set_unit(&number, currency, strcspn(currency, " "));
    else
        set_unit(&number, rest.at, (size_t)(rest.end - rest.at));
    number.value = negative ? -number.value : number.value;
    *cell = number;
    return true;
}
