# The shipped assignment model, from nothing: problems of every kind, labelled by `search`.
data:
  size: 13200
  seed: 1
  solver: search
  time_limit: null
  split: [0.97, 0.02, 0.01]
  batch_size: 8
  problems:
    - continuous
    - continuous
    - continuous
    - continuous
    - continuous:6-16x6-16
    - continuous:6-16x6-16
    - continuous:3-30x3-30
    - continuous:3-30x3-30
    - continuous:30-60x30-120
    - discrete
    - discrete
    - discrete:10-40x10-60
    - scarce
    - scarce:3-12x15-50
    - low-probability:4-20x4-24
    - correlated:5-20x5-20
    - correlated:5-30x5-40
    - spatial:4-20x8-40
    - spatial:4-20x8-40
    - sparse:20-60x20-60
    - unit-cost:5-30x10-60
    - unit-cost:30-80x60-160
model:
  name: magnet-plus
  hidden_size: 48
  depth: 8
  rounds: 40
  commit_share: 0.12
  commit_logit: 5
  candidates: 12
  training_candidates: 8
optimizer:
  name: soap
  learning_rate: 0.003
  weight_decay: 0.02
  schedule: cosine
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 10
  gradient_clip_val: 1.0
