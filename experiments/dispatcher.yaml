# The shipped dispatcher. It learns from its own samples of fresh days, and is scored by simulating others.
# Their labels are plans made in hindsight, which only measure its gap.
# It starts from the shipped pricer's prices, and keeps them with its own weights.
family: scheduling
data:
  size: 320
  seed: 1
  solver: auto
  time_limit: 0.2
  problems: [arrivals, "varied-arrivals:130-330x5-7", "arrivals:120-320x6", "varied-arrivals:100-500x3-14"]
  split: [0.9375, 0.05, 0.0125]
  batch_size: 3
model:
  name: dispatcher
  hidden_size: 32
  depth: 1
  heads: 2
  shortlist: 8
  samples: 8
  gradient_batch: 1024
  entropy_weight: 0.005
  trace_decay: 0.95
optimizer:
  learning_rate: 0.001
  schedule: cosine
trainer:
  max_epochs: 1
  gradient_clip_val: 1.0
