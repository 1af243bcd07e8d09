"""Pareto fronts of decision trees, and the engine that takes any goal."""
