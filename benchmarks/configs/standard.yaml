title: Standard problems
family: scheduling
data: {seed: 2027, split: [0, 0, 1], solver: exact, time_limit: 5}
tests:
  17x5: {data: {problems: ["standard:17x5"], size: 150}}
  50x5: {data: {problems: ["standard:50x5"], size: 60}}
  100x10: {data: {problems: ["standard:100x10"], size: 30}}
add_baselines: false
measures: [gap, seconds]
methods:
  - edf
  - dispatch
  - {name: "learned, one pass", method: learned}
  - {name: "dispatch, in that time", method: dispatch, equal_time: "learned, one pass"}
  - {name: "learned, 64 samples", method: learned, samples: 64}
  - {name: "dispatch, in the time of 64", method: dispatch, equal_time: "learned, 64 samples"}
  - {name: "auto, in the time of 64", method: auto, equal_time: "learned, 64 samples"}
