# Figure 5 of the MAGNET paper: gap by size, backbone and pruning factor.
extends: magnet-pruning.yaml
title: MAGNET, Figure 5
tables:
  - {name: by-pruning, title: Gap by pruning factor, by: [test, method, variant], measures: [gap, missed_excess]}
  - {name: gaps, title: Gap by problem size, where: {variant: [none, "0.5", "0.3", "0.1"]}, by: [method, variant], across: test}
figures:
  - name: figure5
    title: Gap by problem size and pruning factor
    measures: [gap]
    where: {variant: [none, "0.5", "0.3", "0.1"]}
    panel: method
    series: variant
    series_label: pruning factor
    x_label: agents and tasks
    note: Mean and standard deviation over problems and seeds.
