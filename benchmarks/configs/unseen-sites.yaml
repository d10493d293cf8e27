# The shipped pricer trained on nothing like the first five kinds, and on its own forms of the last two.
title: Other kinds of site
simulate: true
data: {seed: 2027, size: 12, split: [0, 0, 1]}
tests:
  aisles: {data.problems: ["kinds:aisles:216x6"]}
  rush hours: {data.problems: ["kinds:rush_hours:216x6"]}
  waves: {data.problems: ["kinds:waves:216x6"]}
  tight windows: {data.problems: ["kinds:tight_windows:216x6"]}
  no travel: {data.problems: ["kinds:no_travel:216x6"]}
  durations by robot: {data.problems: ["kinds:durations_by_robot:216x6"]}
  shared places: {data.problems: ["kinds:shared_places:216x6"]}
add_baselines: false
baseline: priced
methods: [priced, auto]
