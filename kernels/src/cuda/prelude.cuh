// How CUDA spells what the kernels in gpu/shaders use.

#include <cuda_fp16.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;

#define KERNEL(name, ...) extern "C" __global__ void __launch_bounds__(THREADS) name(__VA_ARGS__)
#define FUNCTION __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define DEVICE
#define SHARED __shared__
#define UINT uint
#define FLOAT float
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
#define THREAD threadIdx.x

FUNCTION void sync_block() { __syncthreads(); }
FUNCTION float exchange(float value, uint lane_mask) { return __shfl_xor_sync(0xffffffffu, value, lane_mask); }
FUNCTION uint bits_of(float value) { return __float_as_uint(value); }
FUNCTION float from_bits(uint bits) { return __uint_as_float(bits); }
FUNCTION uint f16_bits_of(float value) { return __half_as_ushort(__float2half_rn(value)); }
FUNCTION float from_f16_bits(uint bits) { return __half2float(__ushort_as_half((ushort)bits)); }
