// What surrounds attention's two library products. Queries are laid out as [kv head][row][head of its group][dim],
// and keys and values as [kv head][row][dim], so that one product serves all the heads that share keys.

FUNCTION uint query_start(uint head, uint row, uint rows, uint group, uint dim) {
    return ((head / group * rows + row) * group + head % group) * dim;
}

// Lays out the heads, with the norm and the rotary positions of queries and keys. Keys and values get rows of zeros
// up to `padded_rows`. A team takes one head of one row.
KERNEL(split_heads, IN(uchar) projected, UINT kind, IN(Lineage) lineages, IN(float) query_weight, FLOAT query_eps,
       IN(float) key_weight, FLOAT key_eps, IN(float) angles, UINT rotary_dim, OUT(uchar) queries, OUT(uchar) keys,
       OUT(uchar) values, UINT rows, UINT padded_rows, UINT heads, UINT kv_heads, UINT dim) {
    uint row = BLOCK_Y * TEAMS + THREAD / TEAM, real_row = min(row, rows - 1), head = BLOCK_X, lane = THREAD % TEAM;
    bool is_query = head < heads, is_value = head >= heads + kv_heads;
    // In a projected row, each query is followed by its gate.
    uint source = (2 * real_row * (heads + kv_heads) + head + min(head, heads)) * dim;
    float norm = inverse_rms(projected, kind, source, dim, is_query ? query_eps : key_eps, lane);
    if (row >= (is_query ? rows : padded_rows)) return;

    IN(float) weight = is_query ? query_weight : key_weight;
    OUT(uchar) out = is_query ? queries : (is_value ? values : keys);
    uint target = is_query ? query_start(head, row, rows, heads / kv_heads, dim)
                           : ((head - heads) % kv_heads * padded_rows + row) * dim;
    Lineage lineage = lineages[real_row];
    uint position = real_row - lineage.start + lineage.prefix_end - lineage.prefix_start, pairs = rotary_dim / 2;
    for (uint i = 8 * lane; i < dim; i += 8 * TEAM) {
        Eight x = load(projected, kind, source + i);
        if (!is_value) {
            x = times(x, load_floats(weight, i));
            if (i < rotary_dim) {
                uint partner = (i + pairs) % rotary_dim, angle = position * rotary_dim + i % pairs;
                Eight other = times(load(projected, kind, source + partner), load_floats(weight, partner));
                Eight cosines = load_floats(angles, angle);
                Eight sines = scaled(load_floats(angles, angle + pairs), i < pairs ? -1.0f : 1.0f);
                EACH(j, 8) x.at[j] = x.at[j] * cosines.at[j] + other.at[j] * sines.at[j];
            }
            x = scaled(x, is_query ? norm * rsqrt((float)dim) : norm);
        }
        if (row >= rows) x = zeros();
        store(out, kind, target + i, x);
    }
}

FUNCTION bool sees(Lineage lineage, uint row, uint key) {
    return (key >= lineage.prefix_start && key < lineage.prefix_end) || (key >= lineage.start && key <= row);
}

// Scores to probabilities, in place, with zero for each key that a row may not see.
// A warp takes one head of one row, and goes over it three times: for the largest score, the sum, and the result.
KERNEL(softmax, OUT(uchar) scores, UINT kind, IN(Lineage) lineages, UINT first_row, UINT rows, UINT first_key,
       UINT keys, UINT group) {
    uint line = BLOCK_X * WARPS + THREAD / LANES;
    if (line >= rows * group) return;
    uint row = first_row + line / group, start = (BLOCK_Y * rows * group + line) * keys;
    Lineage lineage = lineages[row];
    float largest = -3e38f, sum = 0.0f;
    EACH(sweep, 3) {
        for (uint key = 8 * (THREAD % LANES); key < keys; key += 8 * LANES) {
            Eight x = zeros();
            if (first_key + key <= row) {
                x = load(scores, kind, start + key);
                EACH(i, 8) {
                    bool seen = sees(lineage, row, first_key + key + i);
                    if (sweep == 0 && seen) largest = fmax(largest, x.at[i]);
                    if (sweep > 0) x.at[i] = seen ? exp(x.at[i] - largest) : 0.0f;
                    if (sweep == 1) sum += x.at[i];
                }
            }
            if (sweep == 2) store(scores, kind, start + key, scaled(x, 1.0f / sum));
        }
        if (sweep == 0) largest = largest_in_warp(largest);
        if (sweep == 1) sum = sum_across(sum, LANES);
    }
}

// Puts the mixed values of `rows` rows back in row order, times the sigmoid of their gates.
// A team takes one head of one row.
KERNEL(join_heads, IN(uchar) mixed, IN(uchar) projected, UINT kind, OUT(uchar) out, UINT first_row, UINT rows,
       UINT heads, UINT kv_heads, UINT dim) {
    uint line = BLOCK_Y * TEAMS + THREAD / TEAM, row = first_row + line, head = BLOCK_X;
    if (line >= rows) return;
    uint source = query_start(head, line, rows, heads / kv_heads, dim);
    uint gate = (2 * (row * (heads + kv_heads) + head) + 1) * dim;
    for (uint i = 8 * (THREAD % TEAM); i < dim; i += 8 * TEAM) {
        Eight gated = times(load(mixed, kind, source + i), sigmoids(load(projected, kind, gate + i)));
        store(out, kind, (row * heads + head) * dim + i, gated);
    }
}
