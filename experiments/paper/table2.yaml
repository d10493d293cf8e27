# Table 2 of the MAGNET paper: each backbone trained and decoded without agent copies.
extends: magnet-base.yaml
title: MAGNET, Table 2
datasets:
  discrete: {data.problems: [discrete]}
entries:
  - {name: MAGNET-GCN, variant: expansion, experiment: ../magnet-gcn.yaml}
  - {name: MAGNET-GCN, variant: no expansion, experiment: ../magnet-gcn.yaml, set: {model.expansion: false}}
  - {name: MAGNET-GCNII, variant: expansion, experiment: ../magnet-gcnii.yaml}
  - {name: MAGNET-GCNII, variant: no expansion, experiment: ../magnet-gcnii.yaml, set: {model.expansion: false}}
  - {name: MAGNET-FAGCN, variant: expansion, experiment: ../magnet-fagcn.yaml}
  - {name: MAGNET-FAGCN, variant: no expansion, experiment: ../magnet-fagcn.yaml, set: {model.expansion: false}}
  - {name: MAGNET-GPRGNN, variant: expansion, experiment: ../magnet-gprgnn.yaml}
  - {name: MAGNET-GPRGNN, variant: no expansion, experiment: ../magnet-gprgnn.yaml, set: {model.expansion: false}}
tables:
  - name: table2-continuous
    title: Gap with expansion less gap without, with continuous costs
    where: {dataset: continuous}
    minus: no expansion
    measures: [gap_change]
    note: Below zero, expansion helps.
    published: {MAGNET-GCN: 3 ± 2, MAGNET-GCNII: 2 ± 1, MAGNET-FAGCN: -6 ± 1, MAGNET-GPRGNN: -8 ± 1}
  - name: table2-discrete
    title: Gap with expansion less gap without, with discrete costs
    where: {dataset: discrete}
    minus: no expansion
    measures: [gap_change]
    note: Below zero, expansion helps.
    published: {MAGNET-GCN: -9 ± 3, MAGNET-GCNII: -3 ± 1, MAGNET-FAGCN: -5 ± 2, MAGNET-GPRGNN: -10 ± 1}
  - {name: gaps, title: The gaps themselves, by: [dataset, method, variant]}
