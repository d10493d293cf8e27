title: Public unit-cost problems
data: {source: unit-cost}
add_baselines: false
clock: cpu
measures: [missed_excess, proved, seconds]
methods:
  - greedy
  - learned
  - auto
  - {name: "auto, up to 20 s", method: auto, time_limit: 20}
