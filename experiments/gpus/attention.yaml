# One attention policy for every kind of problem, sized for eight GPUs with about eight cores each.
# Each rank plays 2,048 schedules at once. Its sizes are chosen by arithmetic: it has not taken a step on a GPU.
family: scheduling
data:
  size: 1000000
  problems:
    - tours:20-100x2-10
    - time-windows:30-100x12-25
    - teams:20-50x5-20
    - skilled-teams:20-50x5-20
    - job-shop:60-150x5-10
    - varied-shop:50-150x4-10
    - standard:20-100x3-10
    - plant:20-60x3-8
  solver: auto
  time_limit: 1
  split: [0.998, 0.001, 0.001]
  batch_size: 64
  num_workers: 3
model:
  name: attention
  objective: ppo
  hidden_size: 256
  depth: 6
  heads: 8
  samples: 32
  updates: 4
  gradient_batch: 16384
  entropy_weight: 0.02
  trace_decay: 0.95
optimizer:
  learning_rate: 0.0003
  weight_decay: 0.01
  schedule: cosine
trainer:
  devices: 8
  strategy: ddp
  precision: bf16-mixed
  max_epochs: 10
  gradient_clip_val: 1.0
