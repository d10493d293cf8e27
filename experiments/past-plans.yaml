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
  l1_weight: 0.0001
  likelihood_epochs: 5
optimizer:
  learning_rate: 0.02
  schedule: cosine
trainer:
  max_epochs: 20
  check_val_every_n_epoch: 5
  accelerator: cpu
