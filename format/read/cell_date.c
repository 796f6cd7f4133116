/* Dates and times: 2024-01-31T12:00Z, 31.01.2024, 1/31/24 1:05 PM, 31 Jan 2024, January 31, 2024, 12:30. */
#include <stdio.h>
#include <string.h>

#include "format/base/number.h"
#include "format/read/cell.h"
#include "format/read/text.h"

enum { DAY_OF_1899_12_30 = 693900, LAST_SHORT_YEAR = 68 /* of this century, as POSIX has it */ };

struct field {
    int value, digits; /* a month's name has no digits */
};

static struct field take_digits(const char **at)
{
    struct field field = {0};
    for (; is_digit(**at) && field.digits < 9; field.digits++)
        field.value = field.value * 10 + *(*at)++ - '0';
    return field;
}

/* Digits, or a month in English, in full or cut to three letters or more. */
static bool take_field(const char **at, struct field *field)
{
    static const char months[12][10] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    *field = take_digits(at);
    for (int month = 0; month < 12 && !field->digits; month++) {
        size_t length = 0;
        while (is_letter((*at)[length]) && ((*at)[length] | 0x20) == months[month][length])
            length++;
        if (length >= 3 && !is_letter((*at)[length])) {
            *at += length;
            field->value = month + 1;
            return true;
        }
    }
    return field->digits > 0 && field->digits <= 4 && field->digits != 3;
}

/* Counts in years that begin in March, so that a leap day is the last of its year. */
static bool count_days(int year, int month, int day, double *days)
{
    static const int lengths[12] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (year < 1 || month < 1 || month > 12 || day < 1 || day > lengths[month - 1] - (month == 2 && !leap))
        return false;
    const int years = year - (month < 3), months = (month + 9) % 12;
    const int count = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day;
    *days = count - DAY_OF_1899_12_30;
    return true;
}

static bool is_day_first(const struct field fields[3], char mark, unsigned conventions, struct cell *cell)
{
    if (!fields[0].digits || !fields[1].digits)
        return fields[0].digits > 0;
    if (fields[0].value > 12 || fields[1].value > 12) {
        cell->shows = fields[0].value > 12 ? CONVENTION_DAY_FIRST : CONVENTION_MONTH_FIRST;
        return fields[0].value > 12;
    }
    const unsigned known = conventions & CONVENTIONS_DATE;
    if (fields[0].value != fields[1].value) {
        cell->needs = CONVENTIONS_DATE;
        cell->ambiguous = known == CONVENTIONS_DATE || (!known && mark != '.');
    }
    return known != CONVENTION_MONTH_FIRST;
}

static bool take_day(const char **at, unsigned conventions, struct cell *cell)
{
    struct field fields[3];
    char marks[2];
    for (int i = 0; i < 3; i++) {
        if (!take_field(at, &fields[i]))
            return false;
        if (i == 2)
            break;
        marks[i] = **at;
        if (!marks[i] || !strchr("-/., ", marks[i]))
            return false;
        *at += 1 + ((*at)[1] == ' ');
    }
    const bool named = !fields[0].digits || !fields[1].digits;
    if (!fields[2].digits || (!named && (marks[0] != marks[1] || !strchr("-/.", marks[0]))))
        return false;
    if (fields[0].digits == 4)
        return count_days(fields[0].value, fields[1].value, fields[2].value, &cell->value);

    /* 1.2.10 is a version. */
    if (fields[2].digits == 1 || (fields[2].digits == 2 && marks[0] == '.' && fields[1].digits == 1))
        return false;
    const int century = fields[2].digits == 4 ? 0 : fields[2].value > LAST_SHORT_YEAR ? 1900 : 2000;
    const bool day_first = is_day_first(fields, marks[0], conventions, cell);
    return count_days(century + fields[2].value, fields[day_first].value, fields[!day_first].value,
                      &cell->value);
}

/* The seconds by which a zone at the end of the text is ahead of UTC. */
static bool read_zone(const char *at, int *ahead)
{
    *ahead = 0;
    if (!*at || snni_is_one_of(at, "|z|utc|gmt|"))
        return true;
    const char sign = *at++;
    struct field hours = take_digits(&at), minutes = {.value = hours.digits == 4 ? hours.value % 100 : 0};
    if (hours.digits == 2 && *at == ':') {
        at++;
        minutes = take_digits(&at);
    }
    if ((sign != '+' && sign != '-') || (hours.digits != 2 && hours.digits != 4) || minutes.value > 59)
        return false;
    *ahead = ((hours.digits == 4 ? hours.value / 100 : hours.value) * 60 + minutes.value) *
             (sign == '-' ? -60 : 60);
    return !*at;
}

static bool read_time(const char *at, double *seconds, bool *zoned)
{
    struct field parts[3] = {take_digits(&at)};
    int count = 1;
    for (; count < 3 && *at == ':'; count++) {
        at++;
        parts[count] = take_digits(&at);
        if (parts[count].digits != 2 || parts[count].value > 60)
            return false;
    }
    if (count == 1 || parts[0].digits < 1 || parts[0].digits > 2)
        return false;
    double fraction = 0;
    if (count == 3 && (*at == '.' || *at == ',')) {
        at++;
        const struct field digits = take_digits(&at);
        fraction = digits.value / pow(10, digits.digits);
    }
    at += *at == ' ';
    int hours = parts[0].value, ahead = 0;
    if (snni_is_one_of(at, "|am|pm|"))
        hours = hours % 12 + ((*at | 0x20) == 'p' ? 12 : 0);
    else if (read_zone(at, &ahead))
        *zoned = *at != '\0';
    else
        return false;
    *seconds = hours * 3600 + parts[1].value * 60 + parts[2].value - ahead + fraction;
    return true;
}

bool snni_read_date(const char *text, unsigned conventions, struct cell *cell)
{
    struct cell date = *cell;
    double seconds = 0;
    bool zoned = false;
    date.value = 0;
    if (!read_time(text, &seconds, &zoned)) {
        if (!take_day(&text, conventions, &date))
            return false;
        text += *text == ',';
        if (*text && !((*text == 'T' || *text == ' ') && read_time(text + 1, &seconds, &zoned)))
            return false;
    }
    if (zoned)
        memcpy(date.unit, ZONED_UNIT, sizeof ZONED_UNIT);
    date.kind = CELL_DATE;
    date.value += seconds / SECONDS_A_DAY;
    *cell = date;
    return true;
}

/* ---- The other way. A frame's dates pass here one by one, and snprintf() would take most of their time.
 * ---- */

static char *put_field(char *out, int value, int digits, char mark)
{
    for (int i = digits; i-- > 0; value /= 10)
        out[i] = (char)('0' + value % 10);
    out[digits] = mark;
    return out + digits + 1;
}

/* Undoes count_days(). */
static char *put_day(char *out, int days)
{
    enum { DAYS_IN_400_YEARS = 146097, DAYS_IN_4_YEARS = 1461 };
    const int quarters = 4 * (days + DAY_OF_1899_12_30) - 1, centuries = quarters / DAYS_IN_400_YEARS;
    const int in_century = quarters % DAYS_IN_400_YEARS | 3, in_year = in_century % DAYS_IN_4_YEARS / 4;
    const int months = (5 * in_year + 2) / 153, month = (months + 2) % 12 + 1;
    out = put_field(out, 100 * centuries + in_century / DAYS_IN_4_YEARS + (month < 3), 4, '-');
    out = put_field(out, month, 2, '-');
    return put_field(out, in_year - (153 * months + 2) / 5 + 1, 2, ' ');
}

const char *snni_spell_date(double days, bool dated, bool zoned, char text[DATE_TEXT_SIZE])
{
    enum { FIRST_DAY = -693593, LAST_DAY = 2958465 /* of the years 1 to 9999 */, MICRO = 1000000 };
    const double day = floor(days);
    if (dated ? day < FIRST_DAY || day > LAST_DAY : day != 0) {
        snprintf(text, DATE_TEXT_SIZE, "%s", snni_number_text(days, 0).text);
        return text;
    }
    const int64_t micros =
        (int64_t)fmin((days - day) * SECONDS_A_DAY * MICRO + 0.5, 1.0 * SECONDS_A_DAY * MICRO - 1);
    const int seconds = (int)(micros / MICRO), fraction = (int)(micros % MICRO);
    char *out = dated ? put_day(text, (int)day) : text;
    if (micros || zoned || !dated) {
        out = put_field(out, seconds / 3600, 2, ':');
        out = put_field(out, seconds / 60 % 60, 2, ':');
        out = put_field(out, seconds % 60, 2, '.');
    }
    if (fraction)
        out = put_field(out, fraction, 6, ' ');
    out[-1] = zoned ? 'Z' : '\0';
    *out = '\0';
    return text;
}
