title: Continuous 10x10 assignments
data: {problems: [continuous], seed: 2027, size: 400, split: [0, 0, 1], solver: none}
add_baselines: false
measures: [missed_excess, gap, seconds]
methods:
  - quiz
  - greedy
  - learned
  - {name: "learned, 16 samples", method: learned, samples: 16}
  - auto
  - {name: "exact, in the time of learned", method: exact, equal_time: learned}
  - {name: "exact, to a proof", method: exact}
