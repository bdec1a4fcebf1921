// What surrounds a library matrix product. Both operands are values times one scale per row.

#define PANEL 64u

enum Ending { ENDING_STORE, ENDING_ADD, ENDING_GATE };

// Zeros lie past the end of a row. Rows whose width is no multiple of eight are f32.
FUNCTION Eight load_in_row(IN(uchar) values, uint kind, uint row, uint column, uint width) {
    if (width % 8 == 0 && column < width) return load(values, kind, row * width + column);
    Eight x;
    EACH(i, 8) x.at[i] = column + i < width ? ((IN(float))values)[row * width + column + i] : 0.0f;
    return x;
}

FUNCTION void store_in_row(OUT(uchar) values, uint kind, uint row, uint column, uint width, Eight x) {
    if (width % 8 == 0) {
        store(values, kind, row * width + column, x);
    } else {
        EACH(i, 8) if (column + i < width) ((OUT(float))values)[row * width + column + i] = x.at[i];
    }
}

// The Walsh-Hadamard transform of a warp's 256 values.
FUNCTION Eight hadamard(Eight x, uint lane) {
    EACH(stage, 3) {
        Eight before = x;
        EACH(i, 8) x.at[i] = before.at[i ^ (1u << stage)] + ((i >> stage) & 1u ? -before.at[i] : before.at[i]);
    }
    EACH(stage, 5) {
        float own = (lane >> stage) & 1u ? -1.0f : 1.0f;
        EACH(i, 8) x.at[i] = fma(own, x.at[i], exchange(x.at[i], 1u << stage));
    }
    return x;
}

// Stored panels to rows of `depth` values. A block takes 64 inputs of one panel.
KERNEL(unpack, IN(uchar) panels, UINT panels_kind, UINT panel_bytes, FLOAT factor, OUT(uchar) rows, UINT rows_kind,
       UINT depth) {
    IN(uchar) panel = panels + BLOCK_Y * panel_bytes;
    uint input = 64 * BLOCK_X + 8 * (THREAD % 8);
    for (uint output = THREAD / 8; output < PANEL; output += THREADS / 8) {
        Eight x;
        if (panels_kind == KIND_I8) {
            EACH(i, 8) {
                uint four = ((IN(uint))panel)[(input / 4 + i / 4) * PANEL + output];
                x.at[i] = (float)((four >> (8 * (i % 4))) & 0xffu) - 128.0f;
            }
        } else if (panels_kind == KIND_BF16) {
            EACH(i, 8) x.at[i] = from_bits((uint)((IN(ushort))panel)[(input + i) * PANEL + output] << 16);
        } else {
            EACH(i, 8) x.at[i] = ((IN(float))panel)[(input + i) * PANEL + output];
        }
        store(rows, rows_kind, (BLOCK_Y * PANEL + output) * depth + input, scaled(x, factor));
    }
}

// Normalises and rotates a row as asked, pads it to `depth`, and scales its largest value to `limit`.
// A block takes one row, and goes over it twice: to measure it, and to store it.
KERNEL(scale_rows, IN(uchar) x, UINT x_kind, UINT width, UINT normalised, IN(uchar) weight, FLOAT eps, UINT rotated,
       IN(float) signs, FLOAT limit, OUT(uchar) out, UINT out_kind, UINT depth, OUT(float) scales) {
    SHARED float warp_squares[WARPS];
    SHARED float warp_largest[WARPS];
    uint row = BLOCK_X, lane = THREAD % LANES;
    float squares = 0.0f, largest = 1e-20f;
    EACH(sweep, 2) {
        for (uint column = 8 * THREAD; column < depth; column += 8 * THREADS) {
            Eight values = load_in_row(x, x_kind, row, column, width);
            if (sweep == 0) squares += squares_of(values);
            if (normalised) values = times(values, load_in_row(weight, KIND_F32, 0, column, width));
            if (rotated) values = hadamard(times(values, load_floats(signs, 8 * lane)), lane);
            if (sweep == 0) {
                EACH(i, 8) largest = fmax(largest, fabs(values.at[i]));
            } else {
                store(out, out_kind, row * depth + column, scaled(values, limit / largest));
            }
        }
        if (sweep == 0) {
            squares = sum_across(squares, LANES);
            largest = largest_in_warp(largest);
            if (lane == 0) {
                warp_squares[THREAD / LANES] = squares;
                warp_largest[THREAD / LANES] = largest;
            }
            sync_block();
            squares = 0.0f;
            EACH(warp, WARPS) {
                squares += warp_squares[warp];
                largest = fmax(largest, warp_largest[warp]);
            }
        }
    }
    // A NaN would vanish in `fmax` and in the rounding to bytes. The sum of squares carries it into the scale.
    float norm = normalised ? rsqrt(squares / (float)width + eps) : 1.0f + 0.0f * squares;
    if (THREAD == 0) scales[row] = largest / limit * norm;
}

// Multiplies sums by both operands' scales. They are then stored, added to `out`, or gated: in a gated matrix, each
// panel holds 32 gates and then their inputs. A thread takes eight outputs.
KERNEL(finish, IN(uchar) sums, UINT sums_kind, UINT sums_width, IN(float) row_scales, IN(float) column_scales,
       UINT ending, OUT(uchar) out, UINT out_kind, UINT rows, UINT width) {
    uint item = BLOCK_X * THREADS + THREAD, items_in_row = (width + 7) / 8;
    uint row = item / items_in_row, column = 8 * (item % items_in_row);
    if (row >= rows) return;

    uint source = ending == ENDING_GATE ? column / (PANEL / 2) * PANEL + column % (PANEL / 2) : column;
    float scale = row_scales[row];
    Eight x = load(sums, sums_kind, row * sums_width + source);
    x = times(x, scaled(load_floats(column_scales, source), scale));
    if (ending == ENDING_GATE) {
        Eight inputs = load(sums, sums_kind, row * sums_width + source + PANEL / 2);
        x = times(silus(x), times(inputs, scaled(load_floats(column_scales, source + PANEL / 2), scale)));
    } else if (ending == ENDING_ADD) {
        Eight before = load_in_row(out, out_kind, row, column, width);
        EACH(i, 8) x.at[i] += before.at[i];
    }
    store_in_row(out, out_kind, row, column, width, x);
}
