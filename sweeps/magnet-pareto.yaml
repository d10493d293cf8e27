# Trades gap against inference time. Pruning pays on large problems, so these are larger than the paper's.
experiment: ../experiments/magnet-fagcn.yaml
trials: 24
objectives: [gap, seconds]
data:
  size: 60
  problems: ["continuous:30x30"]
  solver: search
  time_limit: null
trainer:
  max_epochs: 6
space:
  model.backbone: [fagcn, gcnii, gprgnn]
  model.hidden_size: [16, 32]
  model.depth: {low: 1, high: 3}
  model.dropout: {low: 0.1, high: 0.6}
  model.pruning_factor: [null, 0.5, 0.3, 0.1]
  model.l1_weight: {low: 0.0001, high: 0.5, log: true}
