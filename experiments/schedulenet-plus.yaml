# The shipped scheduling model. It learns from its own samples; the labels only measure its gap.
family: scheduling
data:
  size: 3000
  seed: 1
  solver: exact
  time_limit: 0.1
  problems: ["standard:10-24x3-7", "standard:17x5", "standard:30-50x4-7", "standard:17x5", "standard:40-100x8-12", "standard:8-30x2-3"]
  split: [0.9, 0.08, 0.02]
  batch_size: 6
model:
  name: schedulenet-plus
  hidden_size: 32
  depth: 2
  heads: 2
  samples: 8
optimizer:
  learning_rate: 0.002
  schedule: cosine
trainer:
  max_epochs: 8
  gradient_clip_val: 1.0
