# Tunes magnet-plus, on a tenth of its experiment's data.
experiment: ../experiments/magnet-plus.yaml
trials: 20
data:
  size: 2400
  split: [0.8, 0.1, 0.1]
trainer:
  max_epochs: 6
space:
  model.hidden_size: [24, 32, 48, 64]
  model.depth: {low: 3, high: 10}
  model.dropout: {low: 0.0, high: 0.2}
  model.pruning_factor: [null, 0.9, 0.5]
  model.l1_weight: {low: 0.0001, high: 0.1, log: true}
  optimizer.learning_rate: {low: 0.0005, high: 0.01, log: true}
