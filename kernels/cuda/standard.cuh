/* Stands in for the headers of the C library, which NVRTC lacks. It has their functions built in. */
#ifndef SNN_KERNELS_CUDA_STANDARD_CUH
#define SNN_KERNELS_CUDA_STANDARD_CUH

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define UINT32_MAX 0xffffffffU

#endif
