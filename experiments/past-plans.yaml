# Learns to plan as your planners do, from problems that come with their plans:
#
#     magnet train experiments/past-plans.yaml data.source=FOLDER
#
# A network sets the costs, and the search makes the plan. The family is that of the problems.
family: auto
monitor: val/agreement
data:
  allow_breaches: true
  solver: auto
  split: [0.8, 0.1, 0.1]
  batch_size: 8
model:
  name: costs
  depth: 1
  l1_weight: 0.002
  likelihood_epochs: 45
  noise: 0.5
  training_iterations: 8
  planning_iterations: 300
optimizer:
  learning_rate: 0.02
  schedule: cosine
trainer:
  max_epochs: 60
  check_val_every_n_epoch: 15
  accelerator: cpu
