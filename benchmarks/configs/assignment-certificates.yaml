title: Certificates where costs differ
data: {seed: 2027, split: [0, 0, 1], solver: none}
tests:
  continuous 50x50: {data: {problems: ["continuous:50x50"], size: 5}}
  continuous 300x600: {data: {problems: ["continuous:300x600"], size: 2}}
  continuous 1000x1000: {data: {problems: ["continuous:1000x1000"], size: 2}}
  correlated 200x200: {data: {problems: ["correlated:200x200"], size: 2}}
add_baselines: false
clock: cpu
measures: [certified_missed, missed_excess, seconds]
methods:
  - {name: "auto, no limit", method: auto}
  - {name: "auto, 5 s", method: auto, time_limit: 5}
