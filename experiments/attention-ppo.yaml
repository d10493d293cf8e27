# The attention policy, by PPO on fresh problems with teams: a few minutes on one core.
family: scheduling
data:
  size: 1600
  problems: ["teams:10-25x5-10", "skilled-teams:10-20x5-10"]
  solver: auto
  time_limit: 0.1
  split: [0.96, 0.02, 0.02]
  batch_size: 8
model:
  name: attention
  objective: ppo
  hidden_size: 64
  depth: 2
  heads: 4
  samples: 6
  updates: 3
  gradient_batch: 512
  entropy_weight: 0.02
  trace_decay: 0.95
optimizer:
  learning_rate: 0.002
  schedule: cosine
trainer:
  max_epochs: 2
  gradient_clip_val: 1.0
