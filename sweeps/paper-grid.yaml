# The MAGNET paper's grid. Add model.name=dot or model.name=concat for its baselines.
experiment: ../experiments/magnet-gprgnn.yaml
sampler: grid
trials: 384
stop_early: false
space:
  model.backbone: [gcn, gcnii, fagcn, gprgnn]
  model.alpha: {choices: [0.1, 0.5, 0.9], when: {model.backbone: [gprgnn]}}
  model.epsilon: {choices: [0.1, 0.5, 0.9], when: {model.backbone: [fagcn]}}
  model.hidden_size: [16, 32]
  model.depth: [2, 3]
  model.dropout: [0.3, 0.5]
  model.l1_weight: [0.0, 0.5]
  optimizer.learning_rate: [0.001, 0.0001, 0.00001]
