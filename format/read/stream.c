#include "format/read/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/base/error.h"
#include "format/base/file.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/charset.h"
#include "format/read/text.h"

enum {
    CHUNK = 128 << 10, /* bytes read at a time: a few of these stay in a core's own cache */
    GZIP_ONLY = 16 + MAX_WBITS,
};

static snn_status cannot_read(const struct stream *stream, int error)
{
    return snni_fail(SNN_ERROR_IO, "cannot read %s: %s", stream->name, strerror(error));
}

/* Leaves room for a chunk after the end. */
static snn_status make_room(struct window *window)
{
    if (window->at) {
        window->end -= window->at;
        memmove(window->bytes, window->bytes + window->at, window->end);
        window->at = 0;
    }
    if (window->capacity <= window->end + CHUNK) {
        const size_t capacity = 2 * (window->end + CHUNK);
        uint8_t *bytes = snni_resize(window->bytes, capacity, 1);
        if (!bytes)
            return SNN_ERROR_MEMORY;
        window->bytes = bytes;
        window->capacity = capacity;
    }
    window->bytes[window->end] = 0;
    return SNN_OK;
}

static void extend(struct window *window, size_t size)
{
    window->end += size;
    window->bytes[window->end] = 0;
}

static snn_status keep_copy(struct stream *stream, const uint8_t *bytes, size_t size)
{
    stream->spooled += size;
    return stream->spool < 0 ? SNN_OK
                             : snni_scratch_write(stream->spool, stream->spooled - size, bytes, size);
}

static snn_status read_into(struct stream *stream, struct window *window, bool wait)
{
    TRY(make_room(window));
    if (window->ended)
        return SNN_OK;
    size_t size;
    const int error = snni_os_read(stream->descriptor, window->bytes + window->end, CHUNK, wait, &size);
    if (error)
        return error == EAGAIN ? SNN_OK : cannot_read(stream, error);
    window->ended = size == 0;
    extend(window, size);
    return keep_copy(stream, window->bytes + window->end - size, size);
}

/* What follows a member and is none may be a damaged one, so it is not passed over. After a reset, zlib
 * counts the bytes of the present member alone, and it judges a header by the first two. */
static snn_status refuse_gzip(const struct stream *stream, bool cut_short)
{
    const z_stream *inflater = stream->inflater;
    if (stream->after_member && inflater->total_in <= 2)
        return snni_fail(SNN_ERROR_FORMAT, "%s is a damaged gzip file: other bytes follow its end",
                         stream->name);
    if (cut_short)
        return snni_fail(SNN_ERROR_FORMAT, "%s is cut short: its gzip stream has no end", stream->name);
    return snni_fail(SNN_ERROR_FORMAT, "%s is a damaged gzip file: %s", stream->name,
                     inflater->msg ? inflater->msg : "it cannot be unpacked");
}

/* Inflates what is at hand, which is never more than two chunks and so fits zlib's 32-bit lengths. A file may
 * hold several members, and zeros after them. Z_BUF_ERROR only asks for more input. */
static snn_status inflate_some(struct stream *stream, struct window *window)
{
    struct window *packed = &stream->packed;
    z_stream *inflater = stream->inflater;
    while (stream->between_members && packed->at < packed->end && !packed->bytes[packed->at])
        packed->at++;
    if (stream->between_members && packed->at == packed->end)
        return SNN_OK;
    inflater->next_in = packed->bytes + packed->at;
    inflater->avail_in = (uInt)(packed->end - packed->at);
    inflater->next_out = window->bytes + window->end;
    inflater->avail_out = CHUNK;
    const int result = inflate(inflater, Z_SYNC_FLUSH);
    packed->at = packed->end - inflater->avail_in;
    extend(window, CHUNK - inflater->avail_out);
    stream->between_members = result == Z_STREAM_END;
    stream->after_member |= stream->between_members;
    if (result == Z_MEM_ERROR)
        return snni_fail(SNN_ERROR_MEMORY, "out of memory while unpacking %s", stream->name);
    if (result == Z_STREAM_END ? inflateReset(inflater) != Z_OK : result != Z_OK && result != Z_BUF_ERROR)
        return refuse_gzip(stream, false);
    return SNN_OK;
}

static snn_status unpack_into(struct stream *stream, struct window *window, bool wait)
{
    if (!stream->inflater)
        return read_into(stream, window, wait);
    struct window *packed = &stream->packed;
    TRY(make_room(window));
    for (const size_t before = window->end;;) {
        TRY(inflate_some(stream, window));
        if (window->end > before)
            return SNN_OK;
        if (packed->at < packed->end)
            continue;
        window->ended = packed->ended;
        if (packed->ended && !stream->between_members)
            return refuse_gzip(stream, true);
        if (packed->ended)
            return SNN_OK;
        TRY(read_into(stream, packed, wait));
        if (packed->at == packed->end && !packed->ended)
            return SNN_OK;
    }
}

/* A model's encoding may not be that of a later file. Next to nothing but UTF-8 is valid as UTF-8, so such
 * text is refused, not garbled. Takes a last character that may be incomplete off `size`. */
static snn_status rule_out_utf8(struct stream *stream, const char *bytes, size_t *size)
{
    const size_t all = *size;
    while (!stream->encoded.ended && *size && all - *size < 3 && continues_utf8(bytes[*size - 1]))
        --*size;
    *size -= !stream->encoded.ended && *size && (uint8_t)bytes[*size - 1] >= 0xC0;
    size_t ascii = 0;
    while (ascii < *size && (uint8_t)bytes[ascii] < 0x80)
        ascii++;
    stream->may_be_utf8 = ascii == *size;
    if (ascii < *size && snni_is_utf8(bytes + ascii, *size - ascii))
        return snni_fail(SNN_ERROR_FORMAT,
                         "%s looks like UTF-8, but the model's table was in %s; --encoding utf-8 or "
                         "--encoding %s says which it is",
                         stream->name, stream->encoding, stream->encoding);
    return SNN_OK;
}

/* Decodes the whole characters that are at hand. Invalid bytes end the text with one that UTF-8 never has,
 * so that whoever counts the lines comes to it. */
static snn_status decode_some(struct stream *stream)
{
    struct window *encoded = &stream->encoded, *text = &stream->text;
    char *in = (char *)encoded->bytes + encoded->at, *out = (char *)text->bytes + text->end;
    size_t size = encoded->end - encoded->at, room = CHUNK - 1;
    text->ended = encoded->ended && !size;
    if (stream->may_be_utf8)
        TRY(rule_out_utf8(stream, in, &size));
    const int error = snni_os_decode(stream->decoder, text->ended ? NULL : &in, &size, &out, &room);
    encoded->at = (size_t)(in - (char *)encoded->bytes);
    stream->undecodable = error == EILSEQ || (error == EINVAL && encoded->ended);
    text->ended |= stream->undecodable;
    *out = '\xFF';
    extend(text, CHUNK - 1 - room + stream->undecodable);
    return SNN_OK;
}

snn_status snni_stream_more(struct stream *stream, bool wait)
{
    struct window *text = &stream->text, *encoded = &stream->encoded;
    if (!stream->decoder)
        return unpack_into(stream, text, wait);
    TRY(make_room(text));
    for (const size_t before = text->end; !text->ended;) {
        TRY(decode_some(stream));
        if (text->end > before)
            break;
        const size_t left = encoded->end - encoded->at;
        TRY(unpack_into(stream, encoded, wait));
        if (encoded->end - encoded->at == left && !encoded->ended)
            break;
    }
    return SNN_OK;
}

snn_status snni_stream_want(struct stream *stream, size_t size)
{
    while (stream_left(stream) < size && !stream->text.ended)
        TRY(snni_stream_more(stream, true));
    return SNN_OK;
}

snn_status snni_stream_skip(struct stream *stream, size_t size)
{
    TRY(snni_stream_want(stream, size));
    stream->text.at += smaller(size, stream_left(stream));
    return SNN_OK;
}

/* What was taken for text turns out to be the input of a stage. */
static snn_status hand_back(struct stream *stream, struct window *stage)
{
    *stage = stream->text;
    stream->text = (struct window){0};
    return make_room(&stream->text);
}

/* Zeroed fields ask for zlib's own allocator, and make inflateEnd() harmless after a failure. */
static snn_status start_inflater(struct stream *stream)
{
    stream->inflater = snni_allocate(1, sizeof *stream->inflater);
    const int result = stream->inflater ? inflateInit2(stream->inflater, GZIP_ONLY) : Z_MEM_ERROR;
    if (result != Z_OK)
        return snni_fail(result == Z_MEM_ERROR ? SNN_ERROR_MEMORY : SNN_ERROR_UNSUPPORTED,
                         "cannot unpack %s: %s", stream->name,
                         result == Z_MEM_ERROR ? "out of memory"
                                               : "this zlib is not one that snn was built for");
    return SNN_OK;
}

static snn_status open_decoder(const struct stream *stream, const char *encoding, void **decoder)
{
    const int error = snni_os_decoder_open(encoding, decoder);
    if (error)
        return snni_fail(error == EINVAL ? SNN_ERROR_ARGUMENT : SNN_ERROR_IO, "cannot read %s as \"%s\": %s",
                         stream->name, snni_excerpt(encoding).text,
                         error == EINVAL ? "--encoding takes a name that `iconv -l` lists" : strerror(error));
    return SNN_OK;
}

static snn_status start_decoder(struct stream *stream)
{
    TRY(open_decoder(stream, stream->encoding, &stream->decoder));
    TRY(hand_back(stream, &stream->encoded));
    return snni_stream_want(stream, 1);
}

static bool needs_decoder(const char *encoding)
{
    return encoding && *encoding && !snni_is_one_of(encoding, "|utf-8|utf8|");
}

/* A name that a byte-order mark overrules is still remembered for later tables. */
static snn_status check_name(const struct stream *stream, const char *encoding)
{
    void *decoder = NULL;
    TRY(needs_decoder(encoding) ? open_decoder(stream, encoding, &decoder) : SNN_OK);
    snni_os_decoder_close(decoder);
    return SNN_OK;
}

snn_status snni_stream_decode(struct stream *stream, const char *encoding, bool remembered)
{
    static const struct {
        const char *bytes, *encoding;
        size_t size;
    } marks[] = {{"\xEF\xBB\xBF", NULL, 3},
                 {"\xFF\xFE", "UTF-16LE", 2},
                 {"\xFE\xFF", "UTF-16BE", 2},
                 {"\xFF\xFE\0\0", "UTF-32LE", 4},
                 {"\0\0\xFE\xFF", "UTF-32BE", 4}};
    TRY(remembered ? SNN_OK : check_name(stream, encoding));
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (!memcmp(stream_text(stream), marks[i].bytes, smaller(stream_left(stream), marks[i].size)))
            TRY(snni_stream_want(stream, marks[i].size));
        if (stream_left(stream) >= marks[i].size &&
            !memcmp(stream_text(stream), marks[i].bytes, marks[i].size))
            encoding = marks[i].encoding, remembered = false;
    }
    if (!needs_decoder(encoding))
        return SNN_OK;
    stream->encoding = encoding;
    stream->may_be_utf8 = remembered;
    return start_decoder(stream);
}

static snn_status open_stages(struct stream *stream)
{
    TRY(snni_stream_want(stream, 2));
    if (!strncmp(stream_text(stream), "\x1F\x8B", 2)) {
        TRY(start_inflater(stream));
        TRY(hand_back(stream, &stream->packed));
        TRY(snni_stream_want(stream, 2));
    }
    return stream->encoding ? start_decoder(stream) : SNN_OK;
}

static void close_stages(struct stream *stream)
{
    if (stream->inflater)
        inflateEnd(stream->inflater);
    free(stream->inflater);
    free(stream->packed.bytes);
    free(stream->encoded.bytes);
    free(stream->text.bytes);
    snni_os_decoder_close(stream->decoder);
    stream->inflater = NULL;
    stream->decoder = NULL;
    stream->packed = stream->encoded = stream->text = (struct window){0};
    stream->between_members = stream->after_member = false;
}

snn_status snni_stream_open(struct stream *stream, const char *path, bool twice)
{
    const bool standard = !strcmp(path, "-");
    *stream = (struct stream){.name = standard ? "standard input" : path, .spool = -1};
    stream->descriptor = STANDARD_INPUT;
    int error = standard ? 0 : snni_os_open(path, &stream->descriptor);
    stream->owned = !standard && !error;
    struct file_info file;
    if (!error)
        error = snni_os_file_info(stream->descriptor, &file);
    if (error)
        return cannot_read(stream, error);
    stream->seekable = file.type == FILE_REGULAR && snni_os_tell(stream->descriptor, &stream->origin) == 0;
    if (twice && !stream->seekable)
        TRY(snni_file_scratch(&stream->spool));
    return open_stages(stream);
}

snn_status snni_stream_rewind(struct stream *stream)
{
    close_stages(stream);
    if (stream->spool >= 0) {
        if (stream->owned)
            snni_os_close(stream->descriptor);
        stream->descriptor = stream->spool;
        stream->spool = -1;
        stream->origin = 0;
        stream->owned = stream->seekable = true;
    }
    const int error = snni_os_seek(stream->descriptor, stream->origin);
    return error ? cannot_read(stream, error) : open_stages(stream);
}

void snni_stream_close(struct stream *stream)
{
    close_stages(stream);
    if (stream->owned)
        snni_os_close(stream->descriptor);
    if (stream->name && stream->spool >= 0)
        snni_os_close(stream->spool);
    *stream = (struct stream){0};
}
