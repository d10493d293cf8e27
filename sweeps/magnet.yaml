# Tunes MAGNET. Keys other than a sweep's own, here or on the command line, go to every trial.
experiment: ../experiments/magnet-gprgnn.yaml
trials: 80
space:
  model.backbone: [gprgnn, fagcn, gcnii, gcn]
  model.alpha: {low: 0.1, high: 0.99, when: {model.backbone: [gprgnn, gcnii]}}
  model.hops: {choices: [2, 5, 10], when: {model.backbone: [gprgnn]}}
  model.epsilon: {low: 0.1, high: 1.0, when: {model.backbone: [fagcn]}}
  model.hidden_size: [8, 16, 32, 64]
  model.depth: {low: 1, high: 4}
  model.dropout: {low: 0.1, high: 0.7}
  model.pruning_factor: [null, 0.9, 0.5, 0.3]
  model.l1_weight: {low: 0.0001, high: 0.5, log: true}
  optimizer.learning_rate: {low: 0.0003, high: 0.02, log: true}
