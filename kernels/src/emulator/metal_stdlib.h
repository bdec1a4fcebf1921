// What metal/prelude.metal takes from Metal.

#define kernel
#define device
#define constant const
#define threadgroup BLOCK_SHARED
#define as_type same_bits

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef _Float16 half;
typedef block::Position uint2;

namespace metal {

enum class mem_flags { mem_threadgroup };

inline void threadgroup_barrier(mem_flags) { block::pause(block::Stop::Barrier); }
inline float simd_shuffle_xor(float value, ushort lane_mask) { return block::exchange(value, lane_mask); }

}  // namespace metal

// Parameters that the device fills in, after the host's: the block's position and the thread's index.
constexpr size_t BUILT_IN_PARAMETERS = 2;
