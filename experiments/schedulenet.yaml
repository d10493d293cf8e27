# ScheduleNet as published, at a width that two cores can train.
# The published width is model.hidden_size=64 model.heads=8.
family: scheduling
data:
  size: 600
  problems: ["standard:17x5"]
  batch_size: 4
model:
  name: schedulenet
  hidden_size: 8
  heads: 4
  depth: 4
optimizer:
  learning_rate: 0.003
  weight_decay: 0.0001
  schedule: cosine
trainer:
  max_epochs: 6
  gradient_clip_val: 10.0
