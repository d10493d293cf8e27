# On top of experiments/attention.yaml: RL4CO's flexible job shops.
data:
  size: 1600
  problems: ["attention:shop:50x5"]
  batch_size: 8
model:
  samples: 8
  gradient_batch: 1024
trainer:
  max_epochs: 2
