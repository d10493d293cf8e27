title: Time to a proof
data: {seed: 2027, size: 2, split: [0, 0, 1], solver: none}
tests:
  continuous 15x15: {data: {problems: ["continuous:15x15"], size: 5}}
  unit-cost 300x600, capacity 1: {data: {problems: ["unit_costs:one:300x600"]}}
  unit-cost 300x600, capacity 2: {data: {problems: ["unit_costs:two:300x600"]}}
  unit-cost 300x600, capacity 3: {data: {problems: ["unit_costs:three:300x600"]}}
add_baselines: false
clock: cpu
measures: [seconds, proved]
methods:
  - {name: exact, method: exact, time_limit: 60}
