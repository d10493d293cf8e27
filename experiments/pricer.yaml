# The shipped price network's first stage; pricer-diverse.yaml is the second.
# It learns from its own samples of fresh days, and is scored by simulating others.
# Their labels are plans made in hindsight, which only measure its gap.
family: scheduling
data:
  size: 1220
  seed: 1
  solver: auto
  time_limit: 0.2
  problems:
    - arrivals
    - varied-arrivals:130-330x5-7
    - arrivals:140-300x6
    - varied-arrivals:60-400x2-10
    - arrivals
    - varied-arrivals:160-280x6
    - arrivals:90-450x6
    - varied-arrivals:250-650x8-18
  split: [0.9836, 0.0131, 0.0033]
  batch_size: 6
model:
  name: pricer
  hidden_size: 32
  samples: 4
  trace_decay: 0.95
optimizer:
  learning_rate: 0.012
  weight_decay: 0.05
  schedule: cosine
trainer:
  max_epochs: 5
  check_val_every_n_epoch: 5
