# The shipped price network's second stage, on more kinds of site. Train pricer.yaml first.
family: scheduling
start_from: runs/pricer
data:
  size: 1220
  seed: 2
  solver: auto
  time_limit: 0.2
  problems:
    - arrivals
    - diverse-arrivals:130-300x5-7
    - diverse-arrivals:160-280x6
    - diverse-arrivals:60-400x2-10
    - arrivals:120-400x6
    - diverse-arrivals:130-300x5-7
    - varied-arrivals:160-280x6
    - diverse-arrivals:250-650x8-18
  split: [0.9836, 0.0131, 0.0033]
  batch_size: 6
model:
  name: pricer
  samples: 4
  trace_decay: 0.95
optimizer:
  learning_rate: 0.008
  weight_decay: 0.05
  schedule: cosine
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 3
