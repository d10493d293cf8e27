# Tunes the dispatcher. A trial of the whole training takes about 20 minutes; `trainer.max_epochs=1` shortens it.
experiment: ../experiments/dispatcher.yaml
trials: 20
space:
  model.hidden_size: [16, 32, 64]
  model.entropy_weight: {low: 0.01, high: 0.3, log: true}
  model.trace_decay: {low: 0.7, high: 0.98}
  optimizer.learning_rate: {low: 0.001, high: 0.01, log: true}
