# CONCAT on FAGCN, trained on the MAGNET paper's continuous problems.
# For its discrete problems, add 'data.problems=[discrete]'.
data:
  size: 200
  problems: [continuous]
  batch_size: 8
model:
  name: concat
  backbone: fagcn
  hidden_size: 32
  depth: 2
  dropout: 0.3
  epsilon: 0.9
optimizer:
  learning_rate: 0.005
trainer:
  max_epochs: 60
