/* zlib's CRC-32 without zlib, four bits at a time, so that its table takes 64 bytes of flash. */
#include "format/base/bytes.h"

#define AFTER_A_BIT(crc) ((crc) >> 1 ^ ((crc)&1 ? 0xedb88320U : 0))
#define ENTRY(nibble) AFTER_A_BIT(AFTER_A_BIT(AFTER_A_BIT(AFTER_A_BIT(nibble##U))))

uint32_t snni_crc32(uint32_t crc, const void *bytes, size_t size)
{
    static const uint32_t table[] = {ENTRY(0),  ENTRY(1),  ENTRY(2),  ENTRY(3), ENTRY(4),  ENTRY(5),
                                     ENTRY(6),  ENTRY(7),  ENTRY(8),  ENTRY(9), ENTRY(10), ENTRY(11),
                                     ENTRY(12), ENTRY(13), ENTRY(14), ENTRY(15)};
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)bytes)[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}
