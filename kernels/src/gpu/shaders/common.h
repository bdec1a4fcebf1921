// What every kernel uses. These files keep to the C++ that both CUDA and Metal accept.
//
// A block has 128 threads, in warps of 32. A thread moves eight values at a time and computes in f32.
// Every lane of a warp must reach each `exchange`, so a lane without work repeats some and stores nothing.

#define THREADS 128u
#define LANES 32u
#define WARPS (THREADS / LANES)
// The lanes that share one head of one row.
#define TEAM 16u
#define TEAMS (THREADS / TEAM)

#define IN(type) const DEVICE type*
#define OUT(type) DEVICE type*
#define EACH(index, count) UNROLL for (uint index = 0; index < (count); index++)

// The type of a buffer's values, where it depends on the precision.
enum Kind { KIND_F32, KIND_F16, KIND_BF16, KIND_I8, KIND_I32 };

struct alignas(16) Eight { float at[8]; };
struct alignas(16) EightInts { int at[8]; };
struct alignas(16) EightHalves { uint pairs[4]; };
struct alignas(8) EightBytes { uint quads[2]; };

// The rows that a row may see: those of its prefix, then those from `start` up to itself.
struct Lineage { uint prefix_start, prefix_end, start; };

FUNCTION Eight zeros() {
    Eight x;
    EACH(i, 8) x.at[i] = 0.0f;
    return x;
}

FUNCTION Eight times(Eight x, Eight factors) {
    EACH(i, 8) x.at[i] *= factors.at[i];
    return x;
}

FUNCTION Eight scaled(Eight x, float factor) {
    EACH(i, 8) x.at[i] *= factor;
    return x;
}

FUNCTION float squares_of(Eight x) {
    float sum = 0.0f;
    EACH(i, 8) sum += x.at[i] * x.at[i];
    return sum;
}

// `index` counts values and is a multiple of eight, here and below.
FUNCTION Eight load_floats(IN(float) values, uint index) { return ((IN(Eight))values)[index / 8]; }

FUNCTION Eight load(IN(uchar) values, uint kind, uint index) {
    if (kind == KIND_F32) return load_floats((IN(float))values, index);
    Eight x;
    if (kind == KIND_I32) {
        EightInts stored = ((IN(EightInts))values)[index / 8];
        EACH(i, 8) x.at[i] = (float)stored.at[i];
        return x;
    }
    EightHalves stored = ((IN(EightHalves))values)[index / 8];
    EACH(i, 8) {
        uint bits = (stored.pairs[i / 2] >> (16 * (i % 2))) & 0xffffu;
        x.at[i] = kind == KIND_F16 ? from_f16_bits(bits) : from_bits(bits << 16);
    }
    return x;
}

FUNCTION uint bf16_bits_of(float value) {
    uint bits = bits_of(value);
    return value != value ? 0x7fc0u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
}

FUNCTION void store(OUT(uchar) values, uint kind, uint index, Eight x) {
    if (kind == KIND_F32) {
        ((OUT(Eight))values)[index / 8] = x;
    } else if (kind == KIND_I8) {
        EightBytes stored;
        EACH(i, 2) stored.quads[i] = 0;
        // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
        EACH(i, 8) stored.quads[i / 4] |= (bits_of(x.at[i] + 12582912.0f) & 0xffu) << (8 * (i % 4));
        ((OUT(EightBytes))values)[index / 8] = stored;
    } else {
        EightHalves stored;
        if (kind == KIND_F16) {
            EACH(i, 4) stored.pairs[i] = f16_bits_of(x.at[2 * i]) | (f16_bits_of(x.at[2 * i + 1]) << 16);
        } else {
            EACH(i, 4) stored.pairs[i] = bf16_bits_of(x.at[2 * i]) | (bf16_bits_of(x.at[2 * i + 1]) << 16);
        }
        ((OUT(EightHalves))values)[index / 8] = stored;
    }
}

// Over each run of `lanes` lanes, a power of two. Every lane gets the result.
FUNCTION float sum_across(float value, uint lanes) {
    EACH(stage, 5) if ((1u << stage) < lanes) value += exchange(value, 1u << stage);
    return value;
}

FUNCTION float largest_in_warp(float value) {
    EACH(stage, 5) value = fmax(value, exchange(value, 1u << stage));
    return value;
}

// `1 / sqrt(mean(x^2) + eps)` over the `dim` values from `start`, by a team.
FUNCTION float inverse_rms(IN(uchar) values, uint kind, uint start, uint dim, float eps, uint lane) {
    float squares = 0.0f;
    for (uint i = 8 * lane; i < dim; i += 8 * TEAM) squares += squares_of(load(values, kind, start + i));
    return rsqrt(sum_across(squares, TEAM) / (float)dim + eps);
}

FUNCTION Eight sigmoids(Eight x) {
    EACH(i, 8) x.at[i] = 1.0f / (1.0f + exp(-x.at[i]));
    return x;
}

FUNCTION Eight silus(Eight x) { return times(x, sigmoids(x)); }
