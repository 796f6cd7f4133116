#include "format/read/layout.h"

#include <string.h>

#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/read/name_hint.h"
#include "format/read/text.h"

enum {
    FEWEST_NUMBERED = 5, /* columns: a shorter 0,1,2 may well be a row */
    MOST_NUMBERED = 16,  /* and a longer one is surely none */
};

struct analysis {
    const struct sample *sample;
    const struct schema *schema;
    bool every_row;
    uint32_t width;
    uint32_t reach;     /* the width without the columns that are empty in every line */
    bool *valued;       /* [width]: the later lines have mostly numbers or dates in this column */
    bool any_valued;    /* false also if there are no later lines */
    bool any_fractions; /* in those lines */
};

static void find_valued_columns(struct analysis *analysis)
{
    const struct sample *sample = analysis->sample;
    for (uint32_t column = 0; column < analysis->width; column++) {
        int lead = 0;
        for (uint32_t i = (uint32_t)larger(sample->line_count / 2, 1); i < sample->line_count; i++) {
            const struct cell cell = snni_sample_cell(sample, &sample->lines[i], column);
            if (line_fits(&sample->lines[i], analysis->width))
                lead += is_value(&cell) ? 2 : -(cell.kind == CELL_TEXT);
            analysis->any_fractions |= cell.kind == CELL_NUMBER && cell.value != floor(cell.value);
        }
        analysis->valued[column] = lead > 0;
        analysis->any_valued |= lead > 0;
    }
}

/* What one line has in the valued columns, or in all if there are none. */
struct content {
    uint32_t values, words;
    bool hinted; /* one of the words is a name for a target */
    bool rising; /* its values do, like wavelengths */
    bool years;  /* one after another */
    bool counts; /* 0, 1, 2 and so on, as pandas names columns */
};

static struct content content_of(const struct analysis *analysis, const struct line *line)
{
    struct content content = {.rising = true, .years = true, .counts = true};
    double previous = -INFINITY;
    for (uint32_t column = 0; column < smaller(line->count, analysis->width); column++) {
        const struct cell cell = snni_sample_cell(analysis->sample, line, column);
        if (analysis->any_valued && !analysis->valued[column])
            continue;
        content.words += cell.kind == CELL_TEXT || cell.kind == CELL_BOOLEAN;
        content.hinted |= cell.kind == CELL_TEXT && snni_name_hint(cell.text) >= HINT_TARGET;
        if (!is_value(&cell))
            continue;
        content.rising &= cell.value > previous;
        content.years &=
            cell.value >= 1800 && cell.value < 2200 && (!content.values || cell.value == previous + 1);
        content.counts &= cell.value == content.values++ && !cell.text[strspn(cell.text, "0123456789")];
        previous = cell.value;
    }
    return content;
}

static bool names_model_column(const struct analysis *analysis, const struct line *line)
{
    const struct schema *schema = analysis->schema;
    char wanted[MAX_NAME + 1], folded[MAX_NAME + 1];
    for (int end = 0; schema && schema->column_count && end < 2; end++) {
        const char *name = snni_schema_column(schema, end ? schema->column_count - 1 : 0)->name;
        if (!name || snni_cell_of_name(name).kind != CELL_TEXT)
            continue;
        snni_fold(name, NAME_PUNCTUATION, wanted);
        for (uint32_t column = 0; column < line->count && *wanted; column++) {
            snni_fold(cell_text(&analysis->sample->cells, line->first + column), NAME_PUNCTUATION, folded);
            if (!strcmp(folded, wanted))
                return true;
        }
    }
    return false;
}

static const struct line *line_below(const struct sample *sample, const struct line *line)
{
    return line == &sample->comment ? sample->lines : line + 1;
}

/* Whether a cell of `line` comes again below it. */
static bool recurs(const struct sample *sample, const struct line *line, uint32_t column)
{
    const char *text = column < line->count ? cell_text(&sample->cells, line->first + column) : "";
    for (const struct line *later = line_below(sample, line);
         *text && later < sample->lines + sample->line_count; later++)
        if (column < later->count && !strcmp(text, cell_text(&sample->cells, later->first + column)))
            return true;
    return false;
}

static uint32_t count_recurring(const struct analysis *analysis, const struct line *line)
{
    uint32_t count = 0;
    for (uint32_t column = 0; column < line->count; column++)
        count += recurs(analysis->sample, line, column);
    return count;
}

/* A name may also be one of its column's values, as "windy" is. The other names then give it away: they do
 * not come again where the next line's cells do. */
static bool stands_apart(const struct analysis *analysis, const struct line *line)
{
    const struct sample *sample = analysis->sample;
    const uint32_t recurring = count_recurring(analysis, line);
    uint32_t unique = 0;
    for (uint32_t column = 0; recurring && column < line->count; column++)
        unique += recurs(sample, line_below(sample, line), column) && !recurs(sample, line, column);
    return !recurring || unique > 2 * recurring;
}

static bool has_known_category(const struct analysis *analysis, const struct line *line)
{
    const struct schema *schema = analysis->schema;
    for (uint32_t i = 0; schema && i < schema->column_count; i++) {
        const struct schema_column *input = snni_schema_column(schema, i);
        const char *text = snni_sample_cell(analysis->sample, line,
                                            line->count == schema->column_count ? i : input->position)
                               .text;
        for (uint32_t k = 0; k < input->category_count; k++)
            if (!strcmp(text, input->categories[k]))
                return true;
    }
    return false;
}

/* Among numbers, names are words. Among words, they are those that do not come again. */
static bool is_header(const struct analysis *analysis, const struct line *line)
{
    const struct content content = content_of(analysis, line);
    const bool indexed = line->count && !cell_length(&analysis->sample->cells, line->first);
    const bool named = content.words > 0 || indexed;
    if (content.counts && indexed && analysis->every_row && content.values + 1 == line->count &&
        content.values == analysis->schema->column_count)
        return true;
    if (content.counts && content.values >= (named || analysis->any_fractions ? 3 : FEWEST_NUMBERED))
        return true;
    if ((content.years && content.values >= 3) ||
        (content.hinted && content.values && content.rising && analysis->any_valued))
        return true;
    if (names_model_column(analysis, line) && (content.words > 1 || !count_recurring(analysis, line)))
        return true;
    if (!analysis->any_valued)
        return !content.values && stands_apart(analysis, line) && !has_known_category(analysis, line);
    return content.words > content.values || (content.words && content.rising && content.values > 3);
}

/* A title, or a detail such as "Exported:,2024-01-31": it begins with a word, and is narrow or half empty. */
static bool may_be_title(const struct analysis *analysis, const struct line *line)
{
    const struct cell first = snni_sample_cell(analysis->sample, line, 0);
    const bool sparse = line->filled < analysis->reach && line->filled <= larger(analysis->width / 2, 2);
    return first.kind != CELL_NUMBER && (sparse || !line_fits(line, analysis->width));
}

/* A header may lack the name of a first or last column, or have a delimiter too many. */
static bool may_be_header(const struct analysis *analysis, const struct line *line)
{
    return line_fits(line, analysis->width) || (line->count + 1 == analysis->width && line->count > 1);
}

/* The group names above a header and the units below it repeat themselves, or leave gaps. */
static uint32_t count_names(const struct analysis *analysis, const struct line *line)
{
    const struct cells *cells = &analysis->sample->cells;
    uint32_t count = line->filled;
    for (uint32_t i = line->first + 1; i < line->first + line->count; i++)
        count -= cell_length(cells, i) && !strcmp(cell_text(cells, i), cell_text(cells, i - 1));
    return count;
}

/* Whether `line` names more columns than the group names above it. pandas has no name for its index. */
static bool names_more(const struct analysis *analysis, const struct line *line, const struct line *above)
{
    const struct cells *cells = &analysis->sample->cells;
    const bool index = !cell_length(cells, above->first) && cell_length(cells, line->first);
    return count_names(analysis, line) > count_names(analysis, above) + index;
}

/* A line of units has words or dashes where the rows have numbers, and elsewhere only what is in brackets. It
 * so holds nothing that a model could learn from. */
static bool is_units(const struct analysis *analysis, const struct line *line)
{
    uint32_t units = 0;
    for (uint32_t column = 0; column < smaller(line->count, analysis->width); column++) {
        const struct cell cell = snni_sample_cell(analysis->sample, line, column);
        const bool word = cell.kind == CELL_TEXT && (analysis->valued[column] || strchr("[(", *cell.text));
        units += word || (cell.kind == CELL_VAGUE && !is_letter(*cell.text));
    }
    return analysis->any_valued && analysis->width > 1 && line_fits(line, analysis->width) &&
           units == line->filled && !count_recurring(analysis, line);
}

/* scikit-learn's files begin with the numbers of their rows and inputs, and then name their classes. */
static bool states_size(const struct analysis *analysis, const struct line *line)
{
    const struct sample *sample = analysis->sample;
    const struct cell rows = snni_sample_cell(sample, line, 0), inputs = snni_sample_cell(sample, line, 1);
    const struct content content = content_of(analysis, line);
    const bool could_be_row = line_fits(line, analysis->width) && !content.words &&
                              (line->filled > 2 || sample->line_count < 2 || !is_header(analysis, line + 1));
    for (uint32_t column = 2; column < line->count; column++)
        if (snni_sample_cell(sample, line, column).kind == CELL_NUMBER)
            return false;
    return analysis->width > 2 && !could_be_row && inputs.value == analysis->width - 1 &&
           rows.value == floor(rows.value) && rows.value + 2 >= sample->line_count &&
           sample->line_count >= FEWEST_NUMBERED;
}

/* Sets the header, and returns the first line of the rows. */
static uint32_t find_header(const struct analysis *analysis, struct layout *layout)
{
    const struct sample *sample = analysis->sample;
    uint32_t rows = sample->line_count && states_size(analysis, sample->lines);
    for (uint32_t i = rows; i < sample->line_count; i++) {
        const struct line *line = &sample->lines[i];
        const struct line *header = layout->header;
        const bool settled = header && !may_be_title(analysis, header);
        if ((!header || names_more(analysis, line, header)) && may_be_header(analysis, line) &&
            is_header(analysis, line) &&
            !(settled && (!analysis->any_valued || content_of(analysis, line).values))) {
            layout->header = line;
            rows = i + 1;
        } else if (header && rows == i && !analysis->every_row && is_units(analysis, line)) {
            rows++;
        } else if (settled || !may_be_title(analysis, line)) {
            break;
        }
    }
    return rows;
}

/* Without a header, only a line that could be no row is taken for a title. */
static uint32_t count_titles(const struct analysis *analysis)
{
    const struct sample *sample = analysis->sample;
    uint32_t count = 0;
    for (; count + 1 < sample->line_count; count++) {
        const struct line *line = &sample->lines[count];
        const struct content content = content_of(analysis, line);
        const char *text = snni_sample_cell(sample, line, 0).text;
        const bool surely =
            strchr(text, ' ') && 2 * line->count <= analysis->width && !has_known_category(analysis, line);
        if (line_fits(line, analysis->width) || (content.values && !strchr(text, ':')) ||
            count_recurring(analysis, line) ||
            !(analysis->every_row ? surely : may_be_title(analysis, line) || content.words > 1))
            break;
    }
    return count;
}

/* numpy.savetxt writes its header as a comment, and some tables begin with a column called "#". */
static bool comment_is_header(const struct analysis *analysis)
{
    const struct line *comment = &analysis->sample->comment;
    return comment->count == analysis->width && analysis->width > 1 &&
           comment->filled + 1 >= analysis->width && is_header(analysis, comment);
}

/* Without a header, the first row may begin with the mark of a comment. */
static bool comment_may_be_row(const struct analysis *analysis)
{
    const struct line *comment = &analysis->sample->comment;
    return comment->count == analysis->width && comment->count > 1 && analysis->sample->delimiter != ' ' &&
           (content_of(analysis, comment).values || count_recurring(analysis, comment));
}

/* Unless it has the model's names, a header may be a row that counts 0,1,2 or says "pending" for numbers. */
static bool header_may_be_row(const struct analysis *analysis, const struct line *header)
{
    const char *name = snni_schema_column(analysis->schema, 0)->name;
    for (uint32_t column = 0; name && column < header->count; column++)
        if (!strcmp(name, cell_text(&analysis->sample->cells, header->first + column)))
            return false;
    const struct content content = content_of(analysis, header);
    if (content.values && !content.words)
        return header->count <= MOST_NUMBERED &&
               (!analysis->any_fractions || header->count < FEWEST_NUMBERED);
    return !name && (count_names(analysis, header) < header->filled || has_known_category(analysis, header));
}

static void measure_rows(const struct sample *sample, uint32_t first, struct layout *layout)
{
    for (const struct line *line = sample->lines + first; line < sample->lines + sample->line_count; line++) {
        if (line_fits(line, sample->width))
            layout->filled_width = (uint32_t)larger(layout->filled_width, line->reach);
        for (uint32_t column = 0; column < line->count; column++)
            layout->conventions |= snni_sample_cell(sample, line, column).shows;
    }
    layout->first_row = first;
}

/* R writes no name for its row names, which all differ and are no fractions. */
static bool has_row_names(const struct sample *sample, uint32_t first_row)
{
    for (const struct line *line = sample->lines + first_row; line < sample->lines + sample->line_count;
         line++) {
        const struct cell cell = snni_sample_cell(sample, line, 0);
        if (recurs(sample, line, 0) || (cell.kind == CELL_NUMBER && cell.value != floor(cell.value)))
            return false;
    }
    return true;
}

/* If a name is lacking and nothing shows which, the rows are too long. */
static void fit_header(const struct sample *sample, struct layout *layout)
{
    const struct line *header = layout->header;
    if (header->count >= layout->width || layout->filled_width < layout->width)
        layout->width = (uint32_t)larger(header->reach, layout->filled_width);
    else if (has_row_names(sample, layout->first_row))
        layout->unnamed = layout->width - header->count;
    else
        layout->width = header->count;
    layout->filled_width = layout->width;
}

snn_status snni_layout_find(const struct sample *sample, enum toggle header, const struct schema *schema,
                            bool every_row, struct layout *layout)
{
    *layout = (struct layout){.width = sample->width, .valued = snni_allocate(sample->width, sizeof(bool))};
    struct analysis analysis = {sample, schema, every_row, sample->width, .valued = layout->valued};
    if (!analysis.valued)
        return SNN_ERROR_MEMORY;
    for (uint32_t i = 0; i < sample->line_count; i++)
        analysis.reach = (uint32_t)larger(analysis.reach, smaller(sample->lines[i].reach, sample->width));
    find_valued_columns(&analysis);
    uint32_t rows = header == TOGGLE_OFF ? 0 : find_header(&analysis, layout);
    if (layout->header && layout->header->filled == 1 && layout->width > 2 && header != TOGGLE_ON)
        layout->header = NULL; /* a title that a spreadsheet has padded */
    if (layout->header) {
        layout->titles = (uint32_t)(layout->header - sample->lines);
        layout->units = rows - layout->titles - 1;
        if (every_row && rows < sample->line_count && sample->lines[rows].filled &&
            is_units(&analysis, &sample->lines[rows]))
            layout->like_units = &sample->lines[rows];
    } else {
        if (every_row && header != TOGGLE_ON)
            rows = rows && states_size(&analysis, sample->lines);
        rows = layout->titles = (uint32_t)larger(rows, count_titles(&analysis));
        if (header != TOGGLE_OFF && !rows && comment_is_header(&analysis))
            layout->header = &sample->comment;
        else if (header == TOGGLE_ON && rows < sample->line_count)
            layout->header = &sample->lines[rows++];
    }
    measure_rows(sample, rows, layout);
    if (layout->header)
        fit_header(sample, layout);
    for (uint32_t i = rows; i < sample->line_count; i++)
        layout->last_has_gaps |=
            line_fits(&sample->lines[i], sample->width) && sample->lines[i].reach < layout->filled_width;
    if (!layout->header && !layout->titles && comment_may_be_row(&analysis))
        layout->unsure = &sample->comment;
    if (layout->header && every_row && header == TOGGLE_AUTO && header_may_be_row(&analysis, layout->header))
        layout->unsure = layout->header;
    return SNN_OK;
}
