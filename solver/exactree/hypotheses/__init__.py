"""Decision trees that may guess the whole input and be given a counterexample."""
