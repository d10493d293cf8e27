# Figure 3 of the MAGNET paper: trained at 10x10, tested on larger problems.
extends: magnet-sizes.yaml
title: MAGNET, Figure 3
tables:
  - {name: by-size, title: Gap by problem size, by: [test, method], measures: [gap, missed_excess, seconds]}
  - {name: gaps, title: Gap by problem size, across: test}
figures:
  - name: figure3
    title: Gap by problem size
    measures: [gap]
    x_label: agents and tasks
    where: {method: [MAGNET-GCN, MAGNET-GCNII, MAGNET-FAGCN, MAGNET-GPRGNN, greedy, random scores]}
    note: Mean and standard deviation, against the exact solver's best plan within its time limit.
