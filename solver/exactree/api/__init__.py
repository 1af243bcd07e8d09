"""The public functions, a file for each, with their results and the choice of an engine."""
