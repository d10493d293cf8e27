title: Tasks that keep arriving
simulate: true
clock: cpu
data: {problems: [arrivals], seed: 2027, size: 150, split: [0, 0, 1]}
baseline: priced
measures: [dropped_value, ms_per_decision]
methods:
  - rule
  - replan
  - priced
  - learned
  - auto
  - {name: prices alone, method: "ablations:PRICES_ALONE"}
  - {name: fixed prices, method: "ablations:FIXED_PRICES"}
