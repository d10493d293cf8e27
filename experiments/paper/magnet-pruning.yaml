# The pruning factors of the MAGNET paper's Figures 4 and 5. Not a study itself.
extends: magnet-sizes.yaml
inference:
  none: {pruning_factor: null}
  "0.5": {pruning_factor: 0.5}
  "0.3": {pruning_factor: 0.3}
  "0.1": {pruning_factor: 0.1}
