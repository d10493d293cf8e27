# Tunes ScheduleNet on short trainings. A problem that it fails counts as a gap of 100%.
experiment: ../experiments/schedulenet.yaml
trials: 20
trainer:
  max_epochs: 4
  check_val_every_n_epoch: 1
space:
  model.hidden_size: [4, 8, 16]
  model.heads: [2, 4, 8]
  model.depth: {low: 3, high: 5}
  model.dropout: {low: 0.0, high: 0.2}
  optimizer.learning_rate: {low: 0.0003, high: 0.01, log: true}
  optimizer.weight_decay: {low: 0.00001, high: 0.01, log: true}
