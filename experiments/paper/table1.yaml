# Table 1 of the MAGNET paper. `exact` stands for its MOSEK, and `quiz` is its greedy.
extends: magnet-base.yaml
title: MAGNET, Table 1
datasets:
  discrete: {data.problems: [discrete]}
entries:
  - {name: exact, method: exact}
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
      exact: [0 ± 0, "2071"]
      quiz: [27 ± 9, "0.3"]
      DOT-GCN: [90 ± 3, "11.9"]
      DOT-GCNII: [89 ± 5, "12.8"]
      DOT-FAGCN: [84 ± 6, "15.4"]
      DOT-GPRGNN: [89 ± 6, "16.2"]
      CONCAT-GCN: [32 ± 8, "40.0"]
      CONCAT-GCNII: [31 ± 9, "51.9"]
      CONCAT-FAGCN: [32 ± 9, "33.3"]
      CONCAT-GPRGNN: [33 ± 12, "34.8"]
      GLAN: [45 ± 12, "39.8"]
      MAGNET-GCN: [74 ± 10, "66.2"]
      MAGNET-GCNII: [29 ± 8, "43.1"]
      MAGNET-FAGCN: [20 ± 7, "40.9"]
      MAGNET-GPRGNN: [19 ± 7, "44.5"]
  - name: table1-discrete
    title: Gap and time with discrete costs
    where: {dataset: discrete}
    note: The paper column is its gap in percent.
    published:
      exact: [0 ± 0, "564"]
      quiz: [35 ± 9, "0.35"]
      DOT-GCN: [90 ± 2, "7.0"]
      DOT-GCNII: [86 ± 1, "8.1"]
      DOT-FAGCN: [81 ± 7, "7.0"]
      DOT-GPRGNN: [90 ± 2, "7.8"]
      CONCAT-GCN: [40 ± 8, "8.5"]
      CONCAT-GCNII: [40 ± 6, "8.8"]
      CONCAT-FAGCN: [38 ± 9, "8.6"]
      CONCAT-GPRGNN: [36 ± 7, "9.0"]
      GLAN: [72 ± 6, "35.1"]
      MAGNET-GCN: [87 ± 3, "16.1"]
      MAGNET-GCNII: [31 ± 6, "13.4"]
      MAGNET-FAGCN: [27 ± 6, "17.1"]
      MAGNET-GPRGNN: [18 ± 8, "13.7"]
