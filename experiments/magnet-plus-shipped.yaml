# The shipped assignment model: a finished run of magnet-plus.yaml, trained on with all kinds and larger sizes.
start_from: runs/magnet-plus
data:
  size: 3200
  seed: 3
  solver: search
  time_limit: null
  split: [0.96, 0.02, 0.02]
  batch_size: 8
  problems:
    - continuous
    - discrete:10-40x10-60
    - scarce
    - low-probability
    - correlated
    - spatial
    - sparse:20-60x20-60
    - continuous:3-30x3-30
    - continuous:30-70x30-120
    - correlated:5-40x5-60
    - unit-cost:5-30x10-60
    - unit-cost
    - unit-cost:30-60x60-120
    - unit-cost:30-60x60-120
    - unit-cost:60-100x120-200
    - discrete:30-70x60-140
model:
  name: magnet-plus
  hidden_size: 48
  depth: 8
  rounds: 40
  commit_share: 0.15
  commit_least: 13
  candidates: 8
optimizer:
  learning_rate: 0.002
  schedule: cosine
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 10
  gradient_clip_val: 1.0
