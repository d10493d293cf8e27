# Tunes the attention policy on trainings of about a minute each.
experiment: ../experiments/attention.yaml
trials: 24
trainer:
  max_epochs: 1
  val_check_interval: 0.25
space:
  model.hidden_size: [32, 64, 128]
  model.depth: {low: 1, high: 4}
  model.samples: [6, 12, 24]
  model.entropy_weight: {low: 0.003, high: 0.1, log: true}
  optimizer.learning_rate: {low: 0.0003, high: 0.006, log: true}
