# Figure 2 of the MAGNET paper: the exact solver's best plan so far, beside each model.
extends: magnet-base.yaml
title: MAGNET, Figure 2
entries:
  - {name: MAGNET-GCN, experiment: ../magnet-gcn.yaml}
  - {name: MAGNET-GCNII, experiment: ../magnet-gcnii.yaml}
  - {name: MAGNET-FAGCN, experiment: ../magnet-fagcn.yaml}
  - {name: MAGNET-GPRGNN, experiment: ../magnet-gprgnn.yaml}
  - {name: plain outer approximation, method: highs-plain, time_limit: 2}
  - {name: exact on HiGHS, method: highs, time_limit: 2}
tables:
  - {name: final, title: Final gap and time}
figures:
  - name: figure2
    title: The exact solvers' incumbents over time, beside each model
    kind: incumbents
    where:
      method: [plain outer approximation, exact on HiGHS, MAGNET-GCN, MAGNET-GCNII, MAGNET-FAGCN, MAGNET-GPRGNN, greedy, random scores]
    note: Curves are means, with the middle half of the problems shaded. Both solvers start from the greedy plan.
