# What the comparisons with other solvers share. Each gap is to the best plan that any of the methods found.
family: scheduling
data: {seed: 2027, size: 3, split: [0, 0, 1], solver: none}
add_baselines: false
clock: cpu
measures: [gap, seconds]
