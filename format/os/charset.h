/* Turns text in any encoding that iconv knows into UTF-8. */
#ifndef SNN_FORMAT_OS_CHARSET_H
#define SNN_FORMAT_OS_CHARSET_H

#include <stddef.h>

/* EINVAL says that the encoding is unknown. */
int snni_os_decoder_open(const char *encoding, void **decoder);
void snni_os_decoder_close(void *decoder); /* accepts NULL */

/* As iconv(), but returns 0 or the errno. An `in` of NULL asks for what the decoder has held back. */
int snni_os_decode(void *decoder, char **in, size_t *in_left, char **out, size_t *out_left);

#endif
