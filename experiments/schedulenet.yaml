# ScheduleNet for its authors' 30,000 steps of 8 states, with their three robot pickers, at a width that one core can
# train. Their width is model.hidden_size=64 model.heads=8.
family: scheduling
data:
  size: 3000
  split: [0.8, 0.1, 0.1]
  problems: ["standard:17x5", "standard:17x5", "standard:17x5", "like-robots:17x5"]
  batch_size: 2  # four states of each
model:
  name: schedulenet
  hidden_size: 8
  heads: 4
  depth: 4
  robot_pickers: [mean-unplaced, mean-startable, least-startable]
  # These three are ours. Set them to false for the published graph and loss.
  near_edges: true
  duration_edges: true
  startable_only: true
optimizer:
  learning_rate: 0.003
  weight_decay: 0.0001
  schedule: cosine
trainer:
  max_epochs: 25
  check_val_every_n_epoch: 5
  gradient_clip_val: 10.0
