# Each gap is to the best plan that any of the methods found.
title: Every kind of scheduling problem
family: scheduling
data: {seed: 2027, size: 15, split: [0, 0, 1], solver: none}
tests:
  - like-robots
  - skilled-teams
  - teams
  - plant
  - time-windows
  - tours
  - job-shop
  - flexible-job-shop
  - varied-shop
  - arrivals:108x3
  - varied-arrivals:108x3
add_baselines: false
methods:
  - {name: "learned, one pass", method: learned}
  - {name: "dispatch, in that time", method: dispatch, equal_time: "learned, one pass"}
  - {name: "learned, 64 samples", method: learned, samples: 64}
  - {name: "dispatch, in the time of 64", method: dispatch, equal_time: "learned, 64 samples"}
  - {name: "auto, in the time of 64", method: auto, equal_time: "learned, 64 samples"}
