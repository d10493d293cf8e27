# Tunes GLAN, over the same ranges as MAGNET.
experiment: ../experiments/glan.yaml
trials: 30
space:
  model.hidden_size: [8, 16, 32, 64]
  model.depth: {low: 1, high: 4}
  model.dropout: {low: 0.1, high: 0.7}
  model.l1_weight: {low: 0.0001, high: 0.5, log: true}
  optimizer.learning_rate: {low: 0.0003, high: 0.02, log: true}
