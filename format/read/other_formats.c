#include "format/read/other_formats.h"

#include <string.h>

#include "format/base/error.h"
#include "format/base/numeric.h"

#define THROUGH_PYTHON "read it in Python and give the frame to snn.convert()"

snn_status snni_refuse_other_formats(const struct stream *stream)
{
    static const struct {
        const char *magic, *what;
    } formats[] = {
        {"PK\3\4", "a zip archive, such as an .xlsx or .npz file; unpack it, or save a workbook as CSV "
                   "or " THROUGH_PYTHON},
        {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV, or " THROUGH_PYTHON},
        {"PAR1\x15", "a Parquet file; save it as CSV, or " THROUGH_PYTHON},
        {"SQLite format 3", "an SQLite database; save its table as CSV, or " THROUGH_PYTHON},
        {"\x89HDF", "an HDF5 file; save its table as CSV or NPY"},
        {"BZh91AY", "packed by bzip2; unpack it, or pack it with gzip"},
        {"\xFD"
         "7zXZ",
         "packed by xz; unpack it, or pack it with gzip"},
        {"\x28\xB5\x2F\xFD", "packed by zstd; unpack it, or pack it with gzip"},
        {"<!DOCTYPE", "a web page; download the table itself"},
        {"<!doctype", "a web page; download the table itself"},
        {"<html", "a web page; download the table itself"},
        {"<?xml", "XML; save the table as CSV"},
        {"{\"", "JSON; save the table as CSV"},
        {"[{", "JSON; save the table as CSV"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
    };
    const char *text = stream_text(stream);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strncmp(text, formats[i].magic, strlen(formats[i].magic)))
            return snni_fail(SNN_ERROR_FORMAT, "%s is no table that snn reads: it is %s", stream->name,
                             formats[i].what);

    /* Text has few control characters, even with colour codes and the padding of fixed-width exports. */
    const size_t size = smaller(stream_left(stream), 4096);
    size_t controls = 0, zeros = 0;
    for (size_t i = 0; i < size; i++) {
        zeros += !text[i];
        controls += (uint8_t)text[i] < ' ' && !strchr("\t\n\f\r\x1A\x1B\x1F\1", text[i]);
    }
    if (controls > size / 32 || (size > 3 && zeros > size * 2 / 5))
        return snni_fail(SNN_ERROR_FORMAT,
                         "%s is no table: from line 1 on, it is neither %s text nor an IDX or NPY array; "
                         "--encoding names another encoding, such as utf-16le or windows-1252",
                         stream->name, stream->encoding ? stream->encoding : "UTF-8");
    return SNN_OK;
}
