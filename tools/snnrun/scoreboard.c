#include "tools/snnrun/scoreboard.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/interrupt.h"
#include "tools/cli/summary.h"
#include "tools/cli/system.h"
#include "tools/snnrun/ranking.h"

enum { MOST_ROWS_SHOWN = 16, ROWS_LOGGED = 5, LINES_AROUND_ROWS = 4 };
static const double REDRAW_SECONDS = 0.09, LOG_SECONDS = 30;

double scoreboard_seconds(const struct scoreboard *board)
{
    return board->told ? snni_os_seconds() - board->began : 0;
}

/* A table that scrolled could not be redrawn. */
static size_t rows_that_fit(void)
{
    const double rows = (double)terminal_rows();
    return rows > 0 ? (size_t)fmin(MOST_ROWS_SHOWN, fmax(rows - LINES_AROUND_ROWS, 1)) : MOST_ROWS_SHOWN;
}

static struct phrase format_progress(const struct scoreboard *board, const snn_sweep *sweep)
{
    const size_t count = count_trials(sweep);
    size_t ended = 0;
    double done = 0;
    for (size_t place = 0; place < count; place++) {
        const snn_trial *trial = snn_sweep_trial(sweep, place);
        ended += trial->state >= SNN_TRIAL_FINISHED;
        done += trial->share_done;
    }
    return phrase("%d%% done after %s; %zu of %s ended", (int)(100 * done / (double)count),
                  format_seconds(scoreboard_seconds(board)).text, ended, format_counted(count, "trial").text);
}

static void draw(const struct scoreboard *board, const snn_sweep *sweep, bool in_place)
{
    struct text table = {0};
    struct grid grid = ranking_grid(sweep, in_place ? rows_that_fit() : ROWS_LOGGED);
    grid_append(&grid, &table);
    text_append(&table, "%s", format_progress(board, sweep).text);
    if (in_place)
        say_briefly("%s", table.bytes);
    else
        for (const char *line = strtok(table.bytes, "\n"); line; line = strtok(NULL, "\n"))
            say("%s", line);
    free(table.bytes);
}

/* Ends from before this command are not news. */
static void begin(struct scoreboard *board, const snn_sweep *sweep)
{
    const snn_trial *trial = NULL;
    board->told = resize(NULL, count_trials(sweep), sizeof *board->told);
    for (size_t place = 0; (trial = snn_sweep_trial(sweep, place)); place++)
        board->told[trial->index] = trial->state >= SNN_TRIAL_FINISHED;
    board->began = board->drawn_at = snni_os_seconds();
}

/* A table in place shows all that is news but the reasons. */
static void tell_ends(struct scoreboard *board, const snn_sweep *sweep, bool in_place)
{
    const snn_trial *trial = NULL;
    for (size_t place = 0; (trial = snn_sweep_trial(sweep, place)); place++) {
        const bool ended = trial->state >= SNN_TRIAL_FINISHED;
        const bool is_news = ended && !board->told[trial->index];
        board->told[trial->index] = ended;
        if (is_news && trial->reason)
            say("%s: %s", format_trial(trial).text, trial->reason);
        else if (is_news && !in_place)
            say("%s: %s; rank %zu so far", format_trial(trial).text, format_epoch(trial->best).text,
                place + 1);
    }
}

bool show_scoreboard(void *user, const snn_sweep *sweep)
{
    struct scoreboard *board = user;
    const bool in_place = is_terminal(stderr);
    if (!board->told)
        begin(board, sweep);
    tell_ends(board, sweep, in_place);
    const double now = snni_os_seconds();
    if (now - board->drawn_at >= (in_place ? REDRAW_SECONDS : LOG_SECONDS)) {
        board->drawn_at = now;
        draw(board, sweep, in_place);
    }
    return !interrupted();
}
