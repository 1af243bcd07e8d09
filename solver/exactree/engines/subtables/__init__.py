"""Dynamic programming over all distinct subtables: Pareto fronts and trees with hypotheses."""
