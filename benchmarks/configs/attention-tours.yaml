# Changes to experiments/attention.yaml, for a training of about ten minutes.
trainer: {max_epochs: 10}
