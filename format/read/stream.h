/* The bytes of a file or a pipe as they arrive, with gzip undone, and in UTF-8.
 *
 *   descriptor -> packed -(inflate)-> encoded -(iconv)-> text
 *
 * A stage that the input does not need is passed over. */
#ifndef SNN_FORMAT_READ_STREAM_H
#define SNN_FORMAT_READ_STREAM_H

#include <string.h>
#include <zlib.h>

#include <snn.h>

/* The bytes from `at` to `end` are yet to be used. A NUL follows them. */
struct window {
    uint8_t *bytes;
    size_t at, end, capacity;
    bool ended; /* no more will come */
};

struct stream {
    const char *name; /* for messages */
    struct window text;
    bool seekable;

    int descriptor;
    bool owned;
    uint64_t origin;
    int spool;        /* a copy of what a pipe gave, or -1 */
    uint64_t spooled; /* its bytes */
    struct window packed, encoded;
    z_stream *inflater;
    bool between_members; /* of a gzip file: one has ended, and nothing of the next has been read */
    bool after_member;    /* at least one has ended */
    const char *encoding; /* NULL for UTF-8, which needs no decoder */
    void *decoder;
    bool may_be_utf8; /* the encoding is only the model's, and all text so far has been ASCII */
    bool undecodable; /* the text ends early, where the bytes are not of the encoding */
};

/* "-" is standard input. `twice` allows a rewind, even of a pipe. The stream borrows `path`. */
snn_status snni_stream_open(struct stream *stream, const char *path, bool twice);
void snni_stream_close(struct stream *stream); /* accepts {0} */

/* Takes the bytes, of which none may be used yet, for text in `encoding`, or in UTF-8 if that is NULL. A
 * byte-order mark overrides it. `remembered` says that a model named it, not the user. Borrows `encoding`. */
snn_status snni_stream_decode(struct stream *stream, const char *encoding, bool remembered);

/* For a stream that has ended, or is seekable. */
snn_status snni_stream_rewind(struct stream *stream);

/* Adds to the text, and may move it. Without `wait` it may add nothing, though the stream has not ended. */
snn_status snni_stream_more(struct stream *stream, bool wait);

/* Waits until there are `size` bytes of text, or the stream has ended. */
snn_status snni_stream_want(struct stream *stream, size_t size);

/* Passes over up to `size` bytes of text. */
snn_status snni_stream_skip(struct stream *stream, size_t size);

static inline const char *stream_text(const struct stream *stream)
{
    return (const char *)stream->text.bytes + stream->text.at;
}

/* The bytes of a byte-order mark that `text` begins with. */
static inline size_t mark_length(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3;
}

static inline size_t stream_left(const struct stream *stream)
{
    return stream->text.end - stream->text.at;
}

#endif
