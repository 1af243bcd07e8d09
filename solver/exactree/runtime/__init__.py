"""What every engine runs on: the deadline, the budget, the run's bounds, and the kernels' tools."""
