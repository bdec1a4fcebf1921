// How Metal spells what the kernels in gpu/shaders use.

#include <metal_stdlib>
using namespace metal;

// Arguments without a buffer index are numbered in order.
#define KERNEL(name, ...)                                                                \
    kernel void name(__VA_ARGS__, uint2 block_position [[threadgroup_position_in_grid]], \
                     uint thread_index [[thread_index_in_threadgroup]])
#define FUNCTION inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#define DEVICE device
#define SHARED threadgroup
#define UINT constant uint&
#define FLOAT constant float&
#define BLOCK_X block_position.x
#define BLOCK_Y block_position.y
#define THREAD thread_index

FUNCTION void sync_block() { threadgroup_barrier(mem_flags::mem_threadgroup); }
FUNCTION float exchange(float value, uint lane_mask) { return simd_shuffle_xor(value, (ushort)lane_mask); }
FUNCTION uint bits_of(float value) { return as_type<uint>(value); }
FUNCTION float from_bits(uint bits) { return as_type<float>(bits); }
FUNCTION uint f16_bits_of(float value) { return as_type<ushort>((half)value); }
FUNCTION float from_f16_bits(uint bits) { return (float)as_type<half>((ushort)bits); }
