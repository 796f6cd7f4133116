#include "format/read/cell.h"

#include <string.h>

#include "format/base/number.h"
#include "format/read/text.h"

static const char missing[] = "|?|n/a|nan|-nan|null|<na>|#na|#n/a|#div/0!|#value!|#ref!|#num!|#name?|#null!|";
static const char vague[] = "|na|n.a.|n.a|nat|none|nil|\\n|missing|unknown|undefined|.|..|...|-|--|---|–|—|";

/* Most cells are numbers as C writes them, and only the likes of 1.234 could mean something else. */
static bool read_plain_number(const char *text, size_t length, struct cell *cell)
{
    double value;
    if (!snni_parse_number(text, length, &value) || !isfinite(value))
        return false;
    if (length >= 5 && length <= 8 && text[length - 4] == '.')
        return false;
    cell->kind = CELL_NUMBER;
    cell->value = value;
    cell->shows = memchr(text, '.', length) ? CONVENTION_POINT : 0;
    return true;
}

/* NA is so only in capitals, as "Na" may be sodium. */
bool snni_is_usually_missing(const char *text)
{
    return !strcmp(text, "NA") || snni_is_one_of(text, missing);
}

static void read_word(const char *text, struct cell *cell)
{
    if (snni_is_usually_missing(text)) {
        cell->kind = CELL_MISSING;
    } else if (snni_is_one_of(text, vague)) {
        cell->kind = CELL_VAGUE;
    } else if (snni_is_one_of(text, "|true|yes|false|no|")) {
        cell->kind = CELL_BOOLEAN;
        cell->value = strchr("tTyY", *text) != NULL;
    } else {
        cell->kind = CELL_TEXT;
    }
}

void snni_cell_read(const char *text, size_t length, unsigned conventions, struct cell *cell)
{
    *cell = (struct cell){.kind = CELL_MISSING, .value = NAN, .text = text};
    if (length == 0 || read_plain_number(text, length, cell))
        return;
    const bool has_digit = text[strcspn(text, "0123456789")] != '\0';
    const bool has_value = has_digit ? snni_read_date(text, conventions, cell) ||
                                           snni_read_number(text, length, conventions, cell)
                                     : strchr(text, '-') && snni_read_dashed_zero(text, length, cell);
    if (!has_value)
        read_word(text, cell);
}

bool snni_is_infinity(const char *text)
{
    const char *magnitude = text + (*text == '-' || *text == '+');
    double value = 0;
    if (is_digit(*magnitude))
        return !snni_parse_number(text, strlen(text), &value) && isinf(value);
    return snni_is_one_of(magnitude, "|inf|infinity|∞|");
}

struct cell snni_cell_of_name(const char *name)
{
    struct cell cell;
    snni_cell_read(name, strlen(name), CONVENTION_POINT, &cell);
    if (cell.kind == CELL_MISSING)
        cell.kind = CELL_TEXT;
    return cell;
}
