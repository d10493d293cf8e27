# Tunes the dispatcher, on a tenth of its training.
experiment: ../experiments/dispatcher.yaml
trials: 20
set: {data.size: 400, data.split: [0.9, 0.09, 0.01], trainer.max_epochs: 3}
space:
  model.hidden_size: [16, 32, 64]
  model.entropy_weight: {low: 0.01, high: 0.3, log: true}
  model.trace_decay: {low: 0.7, high: 0.98}
  optimizer.learning_rate: {low: 0.001, high: 0.01, log: true}
