#include "tools/snnrun/progress.h"

#include <inttypes.h>

#include "tools/cli/interrupt.h"
#include "tools/cli/summary.h"
#include "tools/cli/system.h"

enum { LINES_IN_A_RUN = 30, BAR_WIDTH = 24 };
static const double refresh_seconds = 0.1; /* of the bar, and of JSON that waits in its buffer */
static const double longest_silence = 10;  /* seconds after which any epoch gets a line */

/* Goes by the steps since the first call, which leaves out the start and the epochs of earlier runs. */
static struct phrase time_left(const struct progress *progress, const snn_progress *now)
{
    const snn_progress *first = &progress->first;
    if (now->step <= first->step || now->step >= now->steps)
        return (struct phrase){""};
    const double seconds_per_step = (now->seconds - first->seconds) / (double)(now->step - first->step);
    const double seconds = seconds_per_step * (double)(now->steps - now->step);
    return seconds < 1 ? (struct phrase){""} : phrase("  (%s left)", format_seconds(seconds).text);
}

static struct phrase format_position(const snn_progress *now)
{
    const struct phrase total = phrase("%" PRIu32, now->epochs);
    return phrase("epoch %*" PRIu32 "/%s", (int)text_width(total.text), now->epoch, total.text);
}

static void show_bar(const struct progress *progress, const snn_progress *now)
{
    static const char full[BAR_WIDTH + 1] = "========================";
    const double done = now->steps ? (double)now->step / (double)now->steps : 0;
    say_briefly("%s  [%-*.*s] %3d%%%s", format_position(now).text, BAR_WIDTH, (int)(done * BAR_WIDTH), full,
                (int)(done * 100), time_left(progress, now).text);
}

static bool deserves_line(const struct progress *progress, const snn_progress *now)
{
    const uint32_t stride = now->epochs ? (now->epochs - 1) / LINES_IN_A_RUN + 1 : 1;
    return now->epoch == progress->first.epoch || now->epoch == now->epochs || now->epoch % stride == 0 ||
           now->seconds - progress->line_at >= longest_silence;
}

bool show_progress(void *user, const snn_progress *now)
{
    struct progress *progress = user;
    if (!progress->started) {
        progress->first = *now;
        progress->refreshed_at = -refresh_seconds;
    }
    progress->started = true;
    progress->latest = *now;

    if (now->epoch_ended && progress->json) {
        struct jsonl json = jsonl_line(stdout);
        jsonl_epoch(&json, now);
        jsonl_close(&json);
    } else if (now->epoch_ended && !progress->quiet && deserves_line(progress, now)) {
        say("%s  %s%s", format_position(now).text, format_epoch(now).text, time_left(progress, now).text);
        progress->line_at = now->seconds;
    }
    if (now->seconds - progress->refreshed_at >= refresh_seconds) {
        progress->refreshed_at = now->seconds;
        if (progress->json)
            fflush(stdout);
        else
            show_bar(progress, now);
    }
    if (!progress->write_error && ferror(stdout))
        progress->write_error = write_errno();
    return !interrupted() && !progress->write_error;
}
