// Gated DeltaNet: the convolution, the recurrence and the gated norm.

// The largest key size. A smaller one is padded with zeros.
#define KEY_DIM 128u
// The recurrence stages this many rows at a time.
#define CHUNK_ROWS 16u
// The value columns of one block, and the lanes that share each pair of them.
#define COLUMNS 32u
#define PARTS 8u
// How many runs of four keys each of those lanes holds.
#define RUNS (KEY_DIM / PARTS / 4)

// What happens to the recurrent state before a chunk.
enum Fork { FORK_NONE, FORK_SAVE, FORK_RESTORE };

struct Chunk { uint first_row, rows, fork; };
struct alignas(16) Four { float at[4]; };

FUNCTION Four load_four(IN(float) values, uint index, bool present) {
    Four x;
    EACH(i, 4) x.at[i] = 0.0f;
    if (present) x = ((IN(Four))values)[index / 4];
    return x;
}

// The causal convolution and its SiLU, then unit length for queries and keys.
// A team takes one row of one query head, of one key head, or of 128 value channels.
KERNEL(convolve, IN(uchar) projected, UINT kind, UINT width, IN(Lineage) lineages, IN(float) weights, UINT taps,
       FLOAT eps, OUT(float) out, UINT rows, UINT channels, UINT key_heads, UINT key_dim) {
    uint row = BLOCK_Y * TEAMS + THREAD / TEAM, head = BLOCK_X, within = 8 * (THREAD % TEAM);
    bool keyed = head < 2 * key_heads;
    uint channel = within + (keyed ? head * key_dim : 2 * key_heads * key_dim + (head - 2 * key_heads) * 8 * TEAM);
    bool active = row < rows && (keyed ? within < key_dim : channel < channels);

    Eight x = zeros();
    if (active) {
        Lineage lineage = lineages[row];
        uint own = row - lineage.start, position = own + lineage.prefix_end - lineage.prefix_start;
        for (uint back = 0; back < taps && back <= position; back++) {
            uint source = back <= own ? row - back : lineage.prefix_end - (back - own);
            Eight input = load(projected, kind, source * width + channel);
            Eight weight = load_floats(weights, (taps - 1 - back) * channels + channel);
            EACH(i, 8) x.at[i] = fma(input.at[i], weight.at[i], x.at[i]);
        }
        x = silus(x);
    }
    float squares = sum_across(squares_of(x), TEAM);
    if (keyed) x = scaled(x, rsqrt((squares + eps) * (head < key_heads ? (float)key_dim : 1.0f)));
    if (active) ((OUT(Eight))out)[(row * channels + channel) / 8] = x;
}

// The delta rule. A block takes 32 value columns of one family, through its state and then each branch, and keeps
// their recurrent state in registers: each lane has 16 keys of two columns.
KERNEL(recur, IN(float) convolved, IN(float) gates, IN(float) decay_rates, IN(float) dt_biases, IN(Chunk) chunks,
       IN(uint) family_starts, OUT(float) out, UINT key_heads, UINT value_heads, UINT key_dim, UINT value_dim) {
    SHARED Four queries[CHUNK_ROWS][KEY_DIM / 4];
    SHARED Four keys[CHUNK_ROWS][KEY_DIM / 4];
    SHARED Four values[CHUNK_ROWS][COLUMNS / 4];
    // Each row's decay, its beta, and its key times its query.
    SHARED Four factors[CHUNK_ROWS];

    // While fetching, `slot` is a row of the chunk. While computing, it is a pair of columns.
    uint slot = THREAD / PARTS, part = THREAD % PARTS;
    uint key_width = key_heads * key_dim, value_width = value_heads * value_dim;
    uint first_column = BLOCK_X * COLUMNS, head = first_column / value_dim;
    uint key_start = head / (value_heads / key_heads) * key_dim;
    float decay_rate = decay_rates[head], dt_bias = dt_biases[head];

    float state[2][4 * RUNS], saved[2][4 * RUNS];
    EACH(c, 2) EACH(i, 4 * RUNS) state[c][i] = saved[c][i] = 0.0f;

    // Each turn fetches a chunk, and computes the one before it while the loads are under way.
    uint first = family_starts[BLOCK_Y], end = family_starts[BLOCK_Y + 1];
    Chunk chunk;
    chunk.first_row = chunk.rows = 0;
    chunk.fork = FORK_NONE;
    for (uint turn = first; turn <= end; turn++) {
        Chunk next = chunks[min(turn, end - 1)];
        uint next_row = next.first_row + min(slot, next.rows - 1), start = next_row * (2 * key_width + value_width);
        Four next_query[RUNS], next_key[RUNS];
        EACH(run, RUNS) {
            uint within = 4 * (run * PARTS + part);
            next_query[run] = load_four(convolved, start + key_start + within, within < key_dim);
            next_key[run] = load_four(convolved, start + key_width + key_start + within, within < key_dim);
        }
        Four next_value = load_four(convolved, start + 2 * key_width + first_column + 4 * part, true);
        float a = gates[2 * next_row * value_heads + head], b = gates[(2 * next_row + 1) * value_heads + head];

        if (chunk.fork == FORK_SAVE) EACH(c, 2) EACH(i, 4 * RUNS) saved[c][i] = state[c][i];
        if (chunk.fork == FORK_RESTORE) EACH(c, 2) EACH(i, 4 * RUNS) state[c][i] = saved[c][i];
        for (uint row = 0; row < chunk.rows; row++) {
            // The query reads the state before this row's update, so that all four sums cross the lanes together.
            Four key[RUNS];
            float recalled[2] = {0.0f, 0.0f}, answer[2] = {0.0f, 0.0f};
            EACH(run, RUNS) {
                key[run] = keys[row][run * PARTS + part];
                Four query = queries[row][run * PARTS + part];
                EACH(i, 4) EACH(c, 2) {
                    recalled[c] = fma(state[c][4 * run + i], key[run].at[i], recalled[c]);
                    answer[c] = fma(state[c][4 * run + i], query.at[i], answer[c]);
                }
            }
            Four factor = factors[row];
            float decay = factor.at[0], beta = factor.at[1], overlap = factor.at[2], value[2];
            EACH(c, 2) value[c] = values[row][slot / 2].at[2 * (slot % 2) + c];
            EACH(stage, 3) EACH(c, 2) {
                recalled[c] += exchange(recalled[c], 1u << stage);
                answer[c] += exchange(answer[c], 1u << stage);
            }
            EACH(c, 2) {
                float delta = beta * (value[c] - decay * recalled[c]);
                answer[c] = fma(overlap, delta, decay * answer[c]);
                EACH(i, 4 * RUNS) state[c][i] = fma(key[i / 4].at[i % 4], delta, decay * state[c][i]);
            }
            uint cell = (chunk.first_row + row) * value_width + first_column + 2 * slot + part;
            if (part < 2) out[cell] = part == 0 ? answer[0] : answer[1];
        }

        Four factor;
        float overlap = 0.0f, rate = a + dt_bias;
        EACH(run, RUNS) EACH(i, 4) overlap = fma(next_key[run].at[i], next_query[run].at[i], overlap);
        factor.at[0] = exp(-decay_rate * (fmax(rate, 0.0f) + log(1.0f + exp(-fabs(rate)))));
        factor.at[1] = 1.0f / (1.0f + exp(-b));
        factor.at[2] = sum_across(overlap, PARTS);
        factor.at[3] = 0.0f;
        sync_block();
        EACH(run, RUNS) {
            queries[slot][run * PARTS + part] = next_query[run];
            keys[slot][run * PARTS + part] = next_key[run];
        }
        values[slot][part] = next_value;
        if (part == 0) factors[slot] = factor;
        sync_block();
        chunk = next;
    }
}

// `norm(x) * silu(z)`, where z ends each projected row. A team takes one head of one row.
KERNEL(gate_norm, IN(uchar) x, IN(float) weight, FLOAT eps, IN(uchar) projected, UINT kind, UINT width,
       OUT(uchar) out, UINT rows, UINT heads, UINT dim) {
    uint row = BLOCK_Y * TEAMS + THREAD / TEAM, head = BLOCK_X, lane = THREAD % TEAM;
    uint start = (min(row, rows - 1) * heads + head) * dim;
    float norm = inverse_rms(x, KIND_F32, start, dim, eps, lane);
    if (row >= rows) return;
    for (uint i = 8 * lane; i < dim; i += 8 * TEAM) {
        Eight gate = silus(load(projected, kind, (row + 1) * width - (heads - head) * dim + i));
        Eight normal = times(scaled(load(x, KIND_F32, start + i), norm), load_floats(weight, i));
        store(out, kind, start + i, times(normal, gate));
    }
}
