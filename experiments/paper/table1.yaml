# Table 1 of the MAGNET paper. The exact solver's row comes from the labels, and `quiz` is the paper's greedy.
extends: magnet-base.yaml
title: MAGNET, Table 1
datasets:
  discrete: {data.problems: [discrete]}
entries:
  - {name: quiz, method: quiz}
  - {name: DOT-GCN, experiment: ../dot-gcn.yaml}
  - {name: DOT-GCNII, experiment: ../dot-gcnii.yaml}
  - {name: DOT-FAGCN, experiment: ../dot-fagcn.yaml}
  - {name: DOT-GPRGNN, experiment: ../dot-gprgnn.yaml}
  - {name: CONCAT-GCN, experiment: ../concat-gcn.yaml}
  - {name: CONCAT-GCNII, experiment: ../concat-gcnii.yaml}
  - {name: CONCAT-FAGCN, experiment: ../concat-fagcn.yaml}
  - {name: CONCAT-GPRGNN, experiment: ../concat-gprgnn.yaml}
  - {name: GLAN, experiment: ../glan.yaml}
  - {name: MAGNET-GCN, experiment: ../magnet-gcn.yaml}
  - {name: MAGNET-GCNII, experiment: ../magnet-gcnii.yaml}
  - {name: MAGNET-FAGCN, experiment: ../magnet-fagcn.yaml}
  - {name: MAGNET-GPRGNN, experiment: ../magnet-gprgnn.yaml}
tables:
  - name: table1-continuous
    title: Gap and time with continuous costs
    where: {dataset: continuous}
    note: The paper column is its gap in percent.
    published:
      quiz: 27 ± 9
      DOT-GCN: 90 ± 3
      DOT-GCNII: 89 ± 5
      DOT-FAGCN: 84 ± 6
      DOT-GPRGNN: 89 ± 6
      CONCAT-GCN: 32 ± 8
      CONCAT-GCNII: 31 ± 9
      CONCAT-FAGCN: 32 ± 9
      CONCAT-GPRGNN: 33 ± 12
      GLAN: 45 ± 12
      MAGNET-GCN: 74 ± 10
      MAGNET-GCNII: 29 ± 8
      MAGNET-FAGCN: 20 ± 7
      MAGNET-GPRGNN: 19 ± 7
  - name: table1-discrete
    title: Gap and time with discrete costs
    where: {dataset: discrete}
    note: The paper column is its gap in percent.
    published:
      quiz: 35 ± 9
      DOT-GCN: 90 ± 2
      DOT-GCNII: 86 ± 1
      DOT-FAGCN: 81 ± 7
      DOT-GPRGNN: 90 ± 2
      CONCAT-GCN: 40 ± 8
      CONCAT-GCNII: 40 ± 6
      CONCAT-FAGCN: 38 ± 9
      CONCAT-GPRGNN: 36 ± 7
      GLAN: 72 ± 6
      MAGNET-GCN: 87 ± 3
      MAGNET-GCNII: 31 ± 6
      MAGNET-FAGCN: 27 ± 6
      MAGNET-GPRGNN: 18 ± 8
