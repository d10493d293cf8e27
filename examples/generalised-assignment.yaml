# Trains the model of generalised_assignment.py, which must be on PYTHONPATH.
family: generalised_assignment:FAMILY
data: {size: 200, batch_size: 8}
optimizer: {learning_rate: 0.01}
trainer: {max_epochs: 5}
