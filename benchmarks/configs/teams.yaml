# Give the folders of the two sets as tests=[FOLDER,FOLDER].
title: Published team problems
family: scheduling
add_baselines: false
methods:
  - {name: "learned, one pass", method: learned}
  - {name: "dispatch, in that time", method: dispatch, equal_time: "learned, one pass"}
  - {name: "learned, 64 samples", method: learned, samples: 64}
  - {name: "dispatch, in the time of 64", method: dispatch, equal_time: "learned, 64 samples"}
  - {name: "auto, in the time of 64", method: auto, equal_time: "learned, 64 samples"}
  - {method: auto, time_limit: 0.02}
  - {method: auto, time_limit: 1}
