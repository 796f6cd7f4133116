#include "tools/snnrun/report/html.h"

#include <stdlib.h>
#include <string.h>

static const char *const style[] = {
    ":root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2130; --soft: #667085;",
    "  --rule: #e4e7ec; --first: 37, 99, 235; --second: 217, 95, 14 }",
    "@media (prefers-color-scheme: dark) { :root { --page: #101318; --card: #1a1f28; --ink: #e7eaf0;",
    "  --soft: #98a2b3; --rule: #2c3340; --first: 96, 150, 250; --second: 250, 150, 70 } }",
    "body { margin: 0 auto; padding: 32px 20px; max-width: 1120px; background: var(--page);",
    "  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums }",
    "h1 { margin: 0; font-size: 28px; overflow-wrap: anywhere }",
    "h2 { margin: 0 0 10px; font-size: 16px }",
    "p, footer { margin: 4px 0 10px; color: var(--soft) }",
    "footer { margin-top: 20px; font-size: 13px }",
    "main, .tiles { display: flex; flex-wrap: wrap; gap: 16px; margin-top: 16px }",
    "section, .tiles div { box-sizing: border-box; min-width: 0; padding: 16px 20px; overflow-x: auto;",
    "  background: var(--card); border: 1px solid var(--rule); border-radius: 10px }",
    "section { flex: 1 1 440px }",
    "section.wide { flex-basis: 100% }",
    ".tiles div { flex: 1 1 150px }",
    ".tiles b { display: block; font-size: 28px; line-height: 1.3 }",
    ".tiles span, .tiles small, figcaption { color: var(--soft); font-size: 13px }",
    "table { width: 100%; border-collapse: collapse; font-size: 14px }",
    "th, td { padding: 4px 8px; border-bottom: 1px solid var(--rule); text-align: left }",
    "th { color: var(--soft); font-weight: 500 }",
    "tr:last-child td { border: 0 }",
    ".right { text-align: right; white-space: nowrap }",
    ".matrix th, .matrix td { padding: 5px 4px; border: 2px solid var(--card); text-align: center;",
    "  font-size: 13px }",
    ".matrix th:first-child { width: 1%; padding-right: 10px; text-align: right; white-space: nowrap }",
    ".bars td { padding: 2px 8px; border: 0; overflow-wrap: anywhere }",
    ".bars td:nth-child(2) { width: 50% }",
    ".bars div { height: 12px; background: rgb(var(--first)); border-radius: 3px }",
    ".none { color: var(--rule) }",
    "pre { margin: 0; font-size: 13px; columns: 220px }",
    ".chart { display: block; width: 100%; max-width: 640px; margin: auto }",
    ".chart text { fill: var(--soft); font-size: 12px }",
    ".rule { stroke: var(--rule) }",
    ".guide { stroke: var(--soft); stroke-dasharray: 4 4 }",
    ".first { color: rgb(var(--first)) }",
    ".second { color: rgb(var(--second)) }",
    ".faint { color: var(--soft); opacity: .35 }",
    ".line { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }",
    ".dots { stroke: currentColor; stroke-width: 5; stroke-linecap: round }",
    ".pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(112px, 1fr)); gap: 14px }",
    "figure { margin: 0; text-align: center; overflow-wrap: anywhere }",
    "figure svg { display: block; width: 100%; margin-bottom: 4px; background: #000; border-radius: 6px }",
    "figcaption b { color: var(--ink) }",
};

void html_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

void html_element(FILE *out, const char *opening, const char *text)
{
    fprintf(out, "<%s>", opening);
    html_text(out, text);
    fprintf(out, "</%.*s>", (int)strcspn(opening, " "), opening);
}

void html_table(FILE *out, struct grid grid)
{
    fputs("<table>\n", out);
    for (size_t i = 0; i < grid.count; i++) {
        const size_t column = i % grid.columns;
        const char *tag = i < grid.columns ? "th" : "td";
        fputs(column == 0 ? "<tr>" : "", out);
        html_element(out, grid_aligns_right(&grid, column) ? phrase("%s class=\"right\"", tag).text : tag,
                     grid.cells[i].text);
        fputs(column + 1 == grid.columns ? "</tr>\n" : "", out);
    }
    fputs("</table>\n", out);
    free(grid.cells);
}

void html_begin_page(FILE *out, const char *title)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n",
          out);
    html_element(out, "title", title);
    fputs("\n<style>\n", out);
    for (size_t i = 0; i < COUNT_OF(style); i++)
        fprintf(out, "%s\n", style[i]);
    fputs("</style>\n</head>\n<body>\n", out);
    html_element(out, "h1", title);
}

void html_end_page(FILE *out)
{
    fprintf(out, HTML_SIGNATURE "%s.</footer>\n</body>\n</html>\n", snn_version());
}

void html_begin_section(FILE *out, const char *heading, bool wide)
{
    fputs(wide ? "<section class=\"wide\">" : "<section>", out);
    html_element(out, "h2", heading);
    fputc('\n', out);
}

void html_end_section(FILE *out)
{
    fputs("</section>\n", out);
}
