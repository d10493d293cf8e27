# The shipped dispatcher. It learns from its own samples of fresh days, and is scored by simulating others.
# Their labels are plans made in hindsight, which only measure its gap.
# It starts from the shipped pricer's prices, and keeps them with its own weights.
# The shipped weights had a second such run: start_from=RUN data.seed=2 model.entropy_weight=0.005 model.samples=8
# model.trace_decay=0.95 model.gradient_batch=1024 optimizer.learning_rate=0.001
family: scheduling
data:
  size: 1220
  seed: 1
  solver: auto
  time_limit: 0.2
  problems: [arrivals, "varied-arrivals:130-330x5-7", "arrivals:120-320x6", "varied-arrivals:100-500x3-14"]
  split: [0.9836, 0.0131, 0.0033]
  batch_size: 3
model:
  name: dispatcher
  hidden_size: 32
  depth: 1
  heads: 2
  shortlist: 8
  samples: 12
  entropy_weight: 0.025
  trace_decay: 0.93
optimizer:
  learning_rate: 0.003
  schedule: cosine
trainer:
  max_epochs: 2
  check_val_every_n_epoch: 2
  gradient_clip_val: 1.0
