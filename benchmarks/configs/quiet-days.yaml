title: Days at about half the usual load
simulate: true
data: {seed: 2027, size: 15, split: [0, 0, 1]}
tests:
  three robots: {data.problems: ["arrivals:54x3"]}
  varied days: {data.problems: ["varied-arrivals:108x6"]}
  uneven values: {data.problems: ["kinds:uneven_values:108x6"]}
  two values: {data.problems: ["kinds:two_values:108x6"]}
  a patient burst: {data.problems: ["kinds:patient_burst:54x6"]}
  a burst in a shift: {data.problems: ["kinds:burst_in_a_shift:40x6"]}
  waves: {data.problems: ["kinds:waves:108x6"]}
  tight windows: {data.problems: ["kinds:tight_windows:108x6"]}
  durations by robot: {data.problems: ["kinds:durations_by_robot:108x6"]}
  teams: {data.problems: ["kinds:teams:86x6"]}
  shared places: {data.problems: ["kinds:shared_places:108x6"]}
  no travel: {data.problems: ["kinds:no_travel:108x6"]}
add_baselines: false
baseline: replan
methods: [replan, auto]
