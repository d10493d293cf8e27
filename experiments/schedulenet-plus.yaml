# The shipped scheduling model. It learns from its own samples of fresh problems; the labels only measure its gap.
family: scheduling
data:
  size: 7100
  seed: 1
  solver: auto
  time_limit: 0.15
  problems:
    - standard:10-24x3-7
    - standard:17x5
    - standard:17x5
    - standard:17x5
    - standard:10-24x3-7
    - standard:8-30x2-5
    - standard:30-60x4-7
    - standard:30-60x4-7
    - standard:50x5
    - standard:50-100x8-12
    - standard:70-100x8-12
    - job-shop:120-225x10-15
    - job-shop:60-130x5-10
    - flexible-job-shop:40-130x4-12
    - varied-shop:40-100x4-10
    - varied-shop:80-180x5-15
    - skilled-teams
    - skilled-teams
    - skilled-teams:10-40x5-20
    - teams
    - teams:15-50x5-20
    - plant
    - plant:15-50x3-8
    - plant:20-40x4-6
    - time-windows:30-80x12-20
    - tours:20-60x2-7
    - varied-arrivals:50-100x2-4
  split: [0.985, 0.012, 0.003]
  batch_size: 10
model:
  name: schedulenet-plus
  hidden_size: 32
  depth: 2
  heads: 2
  samples: 8
  gradient_batch: 896
  entropy_weight: 0.015
  trace_decay: 0.95
optimizer:
  learning_rate: 0.0015
  schedule: cosine
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 1
  gradient_clip_val: 1.0
