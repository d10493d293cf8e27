# The attention policy, by REINFORCE on fresh min-max tours: under five minutes on one core.
# The labels only measure its gap.
family: scheduling
data:
  size: 6400
  problems: ["tours:20x3"]
  solver: auto
  time_limit: 0.1
  split: [0.98, 0.01, 0.01]
  batch_size: 16
model:
  name: attention
  hidden_size: 64
  depth: 3
  heads: 4
  samples: 12
  gradient_batch: 1536
  entropy_weight: 0.03
optimizer:
  learning_rate: 0.003
  schedule: cosine
trainer:
  max_epochs: 4
  gradient_clip_val: 1.0
