#include "tools/snnrun/dates.h"

#include <math.h>
#include <time.h>

enum {
    SECONDS_A_DAY = 86400,
    DAY_OF_1970 = 25569,
    DAY_OF_YEAR_1 = -693593,
    LAST_DAY_OF_YEAR_9999 = 2958465,
};

static struct phrase format_clock(long long seconds)
{
    return phrase("%02lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

struct phrase format_date(double days, snn_date_kind kind)
{
    if (!(days >= DAY_OF_YEAR_1 && days <= LAST_DAY_OF_YEAR_9999))
        return (struct phrase){""};
    const double seconds = round((kind == SNN_DATE_DAY ? round(days) : days) * SECONDS_A_DAY);

    /* A regression may overshoot either end of the day. */
    if (kind == SNN_DATE_TIME)
        return format_clock((long long)fmin(fmax(seconds, 0), SECONDS_A_DAY - 1));
    if (kind == SNN_DATE_DURATION)
        return format_clock((long long)fmax(seconds, 0));

    /* Windows knows no dates before 1970 or after 3000, but the calendar repeats every 400 years. */
    const double cycle = 146097.0 * SECONDS_A_DAY, since_1970 = seconds - (double)DAY_OF_1970 * SECONDS_A_DAY;
    const double cycles = floor(since_1970 / cycle);
    struct tm date = *gmtime(&(time_t){(time_t)(since_1970 - cycles * cycle)});
    date.tm_year += 400 * (int)cycles;
    const struct phrase day = phrase("%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    if (kind == SNN_DATE_DAY)
        return day;
    return phrase("%sT%02d:%02d:%02d%s", day.text, date.tm_hour, date.tm_min, date.tm_sec,
                  kind == SNN_DATE_UTC ? "Z" : "");
}
