# Changes to experiments/attention.yaml, for a training of under ten minutes.
trainer: {max_epochs: 10}
