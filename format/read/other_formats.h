/* Files that people take for tables, such as workbooks and web pages, known by their first bytes. */
#ifndef SNN_FORMAT_READ_OTHER_FORMATS_H
#define SNN_FORMAT_READ_OTHER_FORMATS_H

#include "format/read/stream.h"

enum { SIGNATURE_BYTES = 32 }; /* so many show what kind a file is */

/* Fails unless the bytes at hand could be delimited text, and says what they are instead. */
snn_status snni_refuse_other_formats(const struct stream *stream);

#endif
