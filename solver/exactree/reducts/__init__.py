"""What `reduct`, `is_reduct`, `iter_reducts` and `bdm` share, and the paper's automata."""
