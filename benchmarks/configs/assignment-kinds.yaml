# Each excess is over the best plan that any of the methods found.
title: Every kind of assignment problem
data: {seed: 2027, size: 20, split: [0, 0, 1], solver: none}
tests:
  continuous 10x10: {data: {problems: [continuous], size: 100}}
  discrete 10x10: {data: {problems: [discrete], size: 40}}
  scarce 10x50: {data: {problems: [scarce]}}
  low-probability 20x20: {data: {problems: [low-probability]}}
  correlated 20x20: {data: {problems: [correlated]}}
  spatial 20x40: {data: {problems: [spatial]}}
  unit-cost 20x40: {data: {problems: [unit-cost]}}
  sparse 40x40: {data: {problems: [sparse]}}
  continuous 50x50: {data: {problems: ["continuous:50x50"], size: 12}}
  continuous 300x600: {data: {problems: ["continuous:300x600"], size: 2}}
  correlated 200x200: {data: {problems: ["correlated:200x200"], size: 2}}
  unit-cost 300x600, capacity 1: {data: {problems: ["unit_costs:one:300x600"], size: 2}}
  unit-cost 300x600, capacity 2: {data: {problems: ["unit_costs:two:300x600"], size: 2}}
  unit-cost 300x600, capacity 3: {data: {problems: ["unit_costs:three:300x600"], size: 2}}
add_baselines: false
clock: cpu
measures: [missed_excess, certified_missed, seconds]
methods: [greedy, learned, auto]
