"""The engines `sat` and `cpsat`, and every call to their solvers."""
