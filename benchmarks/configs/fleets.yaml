# What the rules of benchmarks/fleets.mk share. Each adds its test set and its methods.
title: Loads, batteries and teams of any size
family: scheduling
data: {solver: none}
add_baselines: false
clock: cpu
measures: [gap, seconds]
