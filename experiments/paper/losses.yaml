# The published loss beside the expected reward, with the same networks, decoder, steps and tuning.
title: Balanced BCE against the expected reward
seeds: [0, 1, 2]
wandb:
  mode: disabled
grid:
  optimizer.learning_rate: [0.003, 0.01]
tests:
  10x10: {data: {seed: 301, size: 100, split: [0, 0, 1]}}
  20x20: {data: {problems: ["continuous:20x20"], seed: 302, size: 40, split: [0, 0, 1], solver: search, time_limit: null}}
entries:
  - {name: MAGNET with BCE, experiment: ../magnet-gprgnn.yaml}
  - {name: MAGNET with expected reward, experiment: ../magnet-gprgnn.yaml, set: {model.objective: expected-reward}}
  - {name: GLAN with BCE, experiment: ../glan.yaml}
  - {name: GLAN with expected reward, experiment: ../glan.yaml, set: {model.objective: expected-reward}}
tables:
  - {name: by-test-set, title: Gap by test set, across: test}
  - {name: paired, where: {test: 10x10}, baseline: MAGNET with BCE}
