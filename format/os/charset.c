#include "format/os/charset.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

int snni_os_decoder_open(const char *encoding, void **decoder)
{
    iconv_t opened = iconv_open("UTF-8", encoding);
    *decoder = (intptr_t)opened == -1 ? NULL : opened;
    return *decoder ? 0 : errno;
}

void snni_os_decoder_close(void *decoder)
{
    if (decoder)
        iconv_close(decoder);
}

int snni_os_decode(void *decoder, char **in, size_t *in_left, char **out, size_t *out_left)
{
    return iconv(decoder, in, in_left, out, out_left) == (size_t)-1 ? errno : 0;
}
