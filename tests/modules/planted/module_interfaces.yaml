# Centres rows, in a way that gives each kind of fault a place. It has no kernel of its own,
# so the generated wiring runs it.
schema_version: 1
op: planted
primary_inputs:
  - {name: x, shape: [B, N], dtype: T}
  - {name: gain, dtype: float}
  - {name: bias, shape: [N], dtype: T}
modules:
  - id: m1
    name: sum
    description: The sum of each row.
    numerical_notes: Large elements may cancel.
    inputs: [{name: x, source: primary}]
    outputs: [{name: total, shape: [B], dtype: float32, accumulator_dtype: float64}]
  - id: m2
    name: centre
    description: Each element's distance from its row's mean.
    inputs: [{name: x, source: primary}, {name: total, source: module_1}]
    outputs: [{name: centred, shape: [B, N], dtype: float32}]
  - id: m3
    name: scale
    description: The gain and the bias.
    inputs:
      - {name: centred, source: module_2}
      - {name: gain, source: primary}
      - {name: bias, source: primary}
    outputs: [{name: y, shape: [B, N], dtype: float32}]
final_outputs: [{name: y, source: module_3}]
stability_profile:
  - {accumulation: the sum of a row, reformulation: add in float64, steps: [sum]}
composition_verification:
  atol: 1e-4
  rtol: 1e-5
  seeds: [0]
  shapes: [{B: 2, N: 5, gain: 1}, {x: [3, 40], gain: 100}]
