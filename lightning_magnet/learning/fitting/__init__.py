"""What a Lightning Trainer is given: the module, the data, the optimiser and the callbacks."""
