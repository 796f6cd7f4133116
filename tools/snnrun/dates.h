/* Dates and times in ISO form, from the days since 1899-12-30 that the library counts. */
#ifndef SNN_TOOLS_SNNRUN_DATES_H
#define SNN_TOOLS_SNNRUN_DATES_H

#include "tools/cli/text.h"

/* To the nearest day or second. It is empty for a day outside the years 1 to 9999. */
struct phrase format_date(double days, snn_date_kind kind);

#endif
