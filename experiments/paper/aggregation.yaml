# The ScheduleNet report's study of how attention heads are merged, with all four merges trained and untrained.
# Give scenario=FILE for your own scenario; otherwise one of 17 tasks and 5 robots is generated.
title: ScheduleNet's merge configurations
seeds: [0]
wandb:
  mode: disabled
trainer:
  max_epochs: 2  # 2,400 steps, and the last weights are kept
  limit_val_batches: 1
tests:
  scenario: {data: {source: "${scenario}", seed: 201}}
  unseen: {data: {problems: ["standard:17x5"], seed: 202, size: 150, split: [0, 0, 1]}}
  like-robots: {data: {problems: ["like-robots:17x5"], seed: 203, size: 100, split: [0, 0, 1]}}
# A realisation is a fresh draw of an untrained network's weights. A trained network always gives the same
# schedule, so it has one realisation per seed.
realisations:
  scenario: 100
entries:
  - {name: cat-cat-cat-avg, variant: trained, experiment: ../schedulenet.yaml, set: {model.merge: [cat, cat, cat, avg]}}
  - {name: cat-cat-avg-avg, variant: trained, experiment: ../schedulenet.yaml, set: {model.merge: [cat, cat, avg, avg]}}
  - {name: cat-avg-avg-avg, variant: trained, experiment: ../schedulenet.yaml, set: {model.merge: [cat, avg, avg, avg]}}
  - {name: avg-avg-avg-avg, variant: trained, experiment: ../schedulenet.yaml, set: {model.merge: [avg, avg, avg, avg]}}
  - {name: cat-cat-cat-avg, variant: untrained, experiment: ../schedulenet.yaml, set: {model.merge: [cat, cat, cat, avg]}, untrained: true}
  - {name: cat-cat-avg-avg, variant: untrained, experiment: ../schedulenet.yaml, set: {model.merge: [cat, cat, avg, avg]}, untrained: true}
  - {name: cat-avg-avg-avg, variant: untrained, experiment: ../schedulenet.yaml, set: {model.merge: [cat, avg, avg, avg]}, untrained: true}
  - {name: avg-avg-avg-avg, variant: untrained, experiment: ../schedulenet.yaml, set: {model.merge: [avg, avg, avg, avg]}, untrained: true}
  - name: published graph and loss
    variant: trained
    experiment: ../schedulenet.yaml
    set: {model.near_edges: false, model.duration_edges: false, model.startable_only: false}
  - {name: most urgent, variant: rule, method: "lightning_magnet.scheduling.learning.priority_rules:MOST_URGENT"}
  - {name: most urgent safe, variant: rule, method: "lightning_magnet.scheduling.learning.priority_rules:MOST_URGENT_SAFE"}
tables:
  - {name: scenario, title: The scenario, where: {test: scenario}, by: [variant, method], measures: [makespan, steps]}
  - {name: unseen, title: Unseen problems, where: {test: unseen}, by: [variant, method], measures: [gap, steps, seconds]}
  - {name: like-robots, title: Unseen problems with like robots, where: {test: like-robots}, by: [variant, method], measures: [gap]}
figures:
  - name: figure4
    title: Distribution of makespan and decision steps
    kind: histogram
    measures: [makespan, steps]
    where: {test: scenario, variant: [trained, untrained]}
    panel: variant
  - name: figure5
    title: Mean makespan and decision steps
    kind: bars
    measures: [makespan, steps]
    where: {test: scenario, variant: [trained, untrained]}
    panel: variant
  - name: figure6
    title: Makespan against decision steps
    kind: scatter
    measures: [makespan, steps]
    where: {test: scenario, variant: [trained, untrained]}
    panel: variant

# With full=true: the published width and steps, and the report's number of realisations.
when_full:
  seeds: [0, 1, 2]
  realisations: {scenario: 750}
  model: {hidden_size: 64, heads: 8}
  optimizer: {learning_rate: 0.0005}
  trainer: {max_epochs: 25, limit_val_batches: 1.0}
