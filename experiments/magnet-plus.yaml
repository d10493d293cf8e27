# The first stage of the shipped assignment model: small problems of six kinds, labelled by `search`.
data:
  size: 24000
  seed: 1
  solver: search
  time_limit: null
  split: [0.97, 0.015, 0.015]
  batch_size: 16
  problems:
    - continuous
    - discrete
    - scarce
    - low-probability
    - correlated
    - spatial
    - continuous:3-30x3-30
    - continuous
    - correlated:5-20x5-20
    - scarce:3-12x15-50
    - low-probability:4-16x4-20
    - spatial:4-20x8-40
model:
  name: magnet-plus
  hidden_size: 48
  depth: 8
optimizer:
  learning_rate: 0.003
  schedule: cosine
trainer:
  max_epochs: 7
  gradient_clip_val: 1.0
