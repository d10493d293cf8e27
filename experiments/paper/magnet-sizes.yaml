# The larger test problems of the MAGNET paper's Figures 3 to 5. Not a study itself.
extends: magnet-base.yaml
tests:
  10-15: {data: {problems: ["continuous:10-15x10-15"], seed: 101, size: 20, split: [0, 0, 1], time_limit: 2}}
  20-25: {data: {problems: ["continuous:20-25x20-25"], seed: 102, size: 20, split: [0, 0, 1], time_limit: 2}}
  50-55: {data: {problems: ["continuous:50-55x50-55"], seed: 103, size: 20, split: [0, 0, 1], time_limit: 2}}
when_full:
  tests:
    10-15: {data: {time_limit: 300}}
    20-25: {data: {time_limit: 300}}
    50-55: {data: {time_limit: 300}}
