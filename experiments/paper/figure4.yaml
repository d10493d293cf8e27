# Figure 4 of the MAGNET paper: scoring time by size, backbone and pruning factor.
extends: magnet-pruning.yaml
title: MAGNET, Figure 4
tables:
  - {name: by-pruning, title: Scoring time by pruning factor, by: [test, method, variant], measures: [scoring_seconds, seconds]}
  - name: times
    title: Scoring time by problem size
    where: {variant: [none, "0.5", "0.3", "0.1"]}
    by: [method, variant]
    across: test
    measures: [scoring_seconds]
figures:
  - name: figure4
    title: Scoring time by problem size and pruning factor
    measures: [scoring_seconds]
    where: {variant: [none, "0.5", "0.3", "0.1"]}
    panel: method
    series: variant
    series_label: pruning factor
    x_label: agents and tasks
    note: Mean and standard deviation over problems and seeds.
