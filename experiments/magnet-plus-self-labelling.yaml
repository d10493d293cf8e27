# Fine-tunes a finished magnet-plus run on the best of its own samples. It is not the shipped model.
start_from: runs/magnet-plus
data:
  size: 1800
  seed: 2
  solver: search
  split: [0.7, 0.2, 0.1]
  batch_size: 8
  problems: [continuous, discrete, scarce, low-probability, correlated, spatial]
model:
  name: magnet-plus
  objective: self-labelling
  hidden_size: 48
  depth: 8
  samples: 8
optimizer:
  learning_rate: 0.0002
  schedule: cosine
trainer:
  max_epochs: 1
  gradient_clip_val: 1.0
