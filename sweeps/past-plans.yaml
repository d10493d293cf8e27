# Tunes the agreement with past plans. Give them as data.source=FOLDER.
experiment: ../experiments/past-plans.yaml
trials: 20
space:
  optimizer.learning_rate: {low: 0.003, high: 0.05, log: true}
  model.l1_weight: {low: 0.0001, high: 0.01, log: true}
  model.noise: {low: 0.3, high: 3.0, log: true}
  model.hidden_size: [16, 32, 64]
