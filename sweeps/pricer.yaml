# Tunes the price network. A trial of the whole training takes about 20 minutes; `trainer.max_epochs=1` shortens it.
experiment: ../experiments/pricer.yaml
trials: 20
space:
  model.hidden_size: [16, 32, 64]
  model.trace_decay: {low: 0.8, high: 0.99}
  optimizer.learning_rate: {low: 0.003, high: 0.05, log: true}
