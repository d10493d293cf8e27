"""What the two families share in learning: a stored model, the base LightningModule and the DataModule."""
