// What cuda/prelude.cuh takes from CUDA.

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ BLOCK_SHARED
#define blockIdx block::position
#define threadIdx block::running

inline void __syncthreads() { block::pause(block::Stop::Barrier); }
inline float __shfl_xor_sync(unsigned, float value, unsigned lane_mask) { return block::exchange(value, lane_mask); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline _Float16 __float2half_rn(float value) { return (_Float16)value; }
inline float __half2float(_Float16 value) { return value; }
inline unsigned short __half_as_ushort(_Float16 value) { return same_bits<unsigned short>(value); }
inline _Float16 __ushort_as_half(unsigned short bits) { return same_bits<_Float16>(bits); }

// Parameters that the device fills in, after the host's.
constexpr size_t BUILT_IN_PARAMETERS = 0;
