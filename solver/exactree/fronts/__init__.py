"""Pareto fronts as users see them: their staircases and plots."""
