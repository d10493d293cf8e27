# MAGNET on GPRGNN, trained on the MAGNET paper's continuous problems.
# For its discrete problems, add 'data.problems=[discrete]'.
data:
  size: 200
  problems: [continuous]
  batch_size: 8
model:
  name: magnet
  backbone: gprgnn
  hidden_size: 32
  depth: 3
  dropout: 0.5
  alpha: 0.1
optimizer:
  learning_rate: 0.003
trainer:
  max_epochs: 12
