"""The runner of many trainings, and the processes that they run in."""
