# What the MAGNET paper's studies share, so that they also share their trained runs. Not a study itself.
seeds: [0, 1, 2]
wandb:
  mode: disabled
datasets:
  continuous: {data.problems: [continuous]}
# Every model gets the same steps, learning rate and grid, whatever its own experiment file says.
optimizer:
  learning_rate: 0.005
trainer:
  max_epochs: 30
  check_val_every_n_epoch: 3
grid:
  model.depth: [2, 3]
  model.dropout: [0.3, 0.5]
  model.alpha: {choices: [0.1, 0.9], when: {model.name: [magnet, dot, concat], model.backbone: [gcnii, gprgnn]}}
  model.epsilon: {choices: [0.1, 0.9], when: {model.backbone: [fagcn]}}
entries:
  - {name: MAGNET-GCN, experiment: ../magnet-gcn.yaml}
  - {name: MAGNET-GCNII, experiment: ../magnet-gcnii.yaml}
  - {name: MAGNET-FAGCN, experiment: ../magnet-fagcn.yaml}
  - {name: MAGNET-GPRGNN, experiment: ../magnet-gprgnn.yaml}

# With full=true: the paper's dataset size, grid and time limit.
when_full:
  data: {size: 100, time_limit: 300}
  trainer: {max_epochs: 100}
  grid:
    model.hidden_size: [16, 32]
    model.l1_weight: [0.0, 0.5]
    optimizer.learning_rate: [0.001, 0.0001, 0.00001]
    model.alpha: {choices: [0.1, 0.5, 0.9]}
    model.epsilon: {choices: [0.1, 0.5, 0.9]}
