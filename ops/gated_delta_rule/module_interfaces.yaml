# Within a chunk of BT tokens, with the state S at its start and G the running sum of g:
#   (I + overlaps) updates = beta (v - e^G k S)      overlaps[i, j] = beta_i e^(G_i - G_j) k_i.k_j, j < i
#   output = e^G q S + scores updates                scores[i, j] = e^(G_i - G_j) q_i.k_j, j <= i
#   the next S = e^G_last S + sum over j of e^(G_last - G_j) k_j updates_j
schema_version: 1
op: gated_delta_rule
optimising: true

constants:
  BT: 32
  N: (S + BT - 1) // BT
  # Rows are padded with zeros to a whole number of the widest vectors.
  KP: (K + 15) // 16 * 16
  VP: (V + 15) // 16 * 16

primary_inputs:
  - {name: q, shape: [B, S, H, K], dtype: T}
  - {name: k, shape: [B, S, H, K], dtype: T}
  - {name: v, shape: [B, S, H, V], dtype: T}
  - {name: g, shape: [B, S, H], dtype: float32}
  - {name: beta, shape: [B, S, H], dtype: float32}
  - {name: state, shape: [B, H, K, V], dtype: float32}

modules:
  - id: 1
    name: log_decays
    description: Sums g from the start of each chunk to each token, and between each two tokens.
    steps: [running_sum, difference]
    numerical_notes: >-
      After a strong decay the running sums are large and their differences small, so both are
      taken in float64 and rounded once. A g below -1000 counts as -1000, which keeps -inf from
      giving inf - inf.
    inputs:
      - {name: g, source: primary}
    outputs:
      - {name: since_start, shape: [B, H, N, BT], dtype: float32, accumulator_dtype: float64}
      - {name: between, shape: [B, H, N, BT, BT], dtype: float32, accumulator_dtype: float64}

  - id: 2
    name: chunks
    description: Cuts each head into chunks of float32, padded with zeros, and scales the queries.
    inputs:
      - {name: q, source: primary}
      - {name: k, source: primary}
      - {name: v, source: primary}
      - {name: beta, source: primary}
    outputs:
      - {name: queries, shape: [B, H, N, BT, KP], dtype: float32}
      - {name: keys, shape: [B, H, N, BT, KP], dtype: float32}
      - {name: values, shape: [B, H, N, BT, VP], dtype: float32}
      - {name: rates, shape: [B, H, N, BT], dtype: float32}

  - id: 3
    name: scores
    description: The decayed products of each key and each query with the chunk's earlier keys.
    inputs:
      - {name: queries, source: module_2}
      - {name: keys, source: module_2}
      - {name: rates, source: module_2}
      - {name: between, source: module_1}
    outputs:
      - {name: overlaps, shape: [B, H, N, BT, BT], dtype: float32}
      - {name: scores, shape: [B, H, N, BT, BT], dtype: float32}

  - id: 4
    name: solver
    description: The inverse of I + overlaps, by forward substitution, with each column times its rate.
    inputs:
      - {name: overlaps, source: module_3}
      - {name: rates, source: module_2}
    outputs:
      - {name: solver, shape: [B, H, N, BT, BT], dtype: float32}

  - id: 5
    name: scan
    description: Carries the state from chunk to chunk, and gives what each token reads and writes.
    unroll_list: [1, 2, 4]
    inputs:
      - {name: queries, source: module_2}
      - {name: keys, source: module_2}
      - {name: values, source: module_2}
      - {name: since_start, source: module_1}
      - {name: between, source: module_1}
      - {name: solver, source: module_4}
      - {name: state, source: primary}
    outputs:
      - {name: recalled, shape: [B, H, N, BT, VP], dtype: float32}
      - {name: updates, shape: [B, H, N, BT, VP], dtype: float32}
      - {name: final_state, shape: [B, H, K, V], dtype: float32}

  - id: 6
    name: output
    description: Adds the chunk's own updates to what each query recalled, in the caller's layout.
    inputs:
      - {name: scores, source: module_3}
      - {name: updates, source: module_5}
      - {name: recalled, source: module_5}
    outputs:
      - {name: output, shape: [B, S, H, V], dtype: T}

final_outputs:
  - {name: output, source: module_6}
  - {name: final_state, source: module_5}

stability_profile:
  - accumulation: the log decay between two tokens, a difference of running sums
    reformulation: sum and subtract in float64, and only then round and exponentiate
    steps: [running_sum, difference]
    accumulator_dtype: float64

composition_verification:
  atol: 4e-6
  rtol: 4e-6
  seeds: [0, 1]
  shapes:
    - {B: 1, S: 1, H: 1, K: 1, V: 1}
    - {B: 2, S: 45, H: 2, K: 7, V: 19}
    - {B: 1, S: 96, H: 1, K: 80, V: 112}
