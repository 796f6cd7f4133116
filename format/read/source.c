#include "format/read/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/read/name_hint.h"
#include "format/read/other_formats.h"
#include "format/read/text_source.h"

static snn_status decode(struct stream *stream, const struct table_settings *flags)
{
    TRY(snni_stream_decode(stream, flags->encoding, flags->encoding_remembered));
    return snni_refuse_other_formats(stream);
}

snn_status snni_source_open(struct source *source, const snn_settings *settings, const struct schema *schema,
                            bool eager)
{
    if (snni_array_recognise(stream_text(&source->stream), stream_left(&source->stream)))
        return snni_array_open(source, settings);
    TRY(decode(&source->stream, &settings->table));
    return snni_text_open(source, &settings->table, schema, eager);
}

/* A list of words has no header unless its first is a name for labels. */
snn_status snni_source_open_labels(struct source *labels, const snn_settings *settings, bool named,
                                   bool eager)
{
    struct stream *stream = &labels->stream;
    TRY(snni_stream_open(stream, settings->table.labels, !eager));
    TRY(snni_stream_want(stream, SIGNATURE_BYTES));
    if (snni_array_recognise(stream_text(stream), stream_left(stream)))
        return snni_array_open(labels, settings);
    TRY(decode(stream, &settings->table));
    char first[SIGNATURE_BYTES];
    const char *text = stream_text(stream) + mark_length(stream_text(stream));
    snprintf(first, sizeof first, "%.*s", (int)strcspn(text, "\r\n"), text);
    const size_t length = strcspn(first, ",;\t");
    const bool one_column = !first[length] || !first[length + 1];
    struct table_settings flags = {.delimiter = first[length] ? 0 : '\n'};
    first[length] = '\0';
    if (!named && one_column && snni_name_hint(first) == HINT_NONE)
        flags.header = TOGGLE_OFF;
    return snni_text_open(labels, &flags, NULL, false);
}

void snni_source_close(struct source *source)
{
    snni_stream_close(&source->stream);
    snni_names_free(source->names, source->width);
    snni_cells_free(&source->cells);
    free(source->text.valued);
    free(source->text.bytes);
    free(source->array.text);
}

snn_status snni_source_next(struct source *source, bool wait, enum arrival *arrival)
{
    return source->is_array ? snni_array_next(source, wait, arrival)
                            : snni_text_next_row(source, wait, arrival);
}

snn_status snni_source_rewind(struct source *source)
{
    source->notices = NULL;
    source->line = 0;
    source->text.now = source->text.first;
    TRY(snni_stream_rewind(&source->stream));
    return snni_stream_skip(&source->stream, source->start);
}
