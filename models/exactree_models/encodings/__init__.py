"""SAT, MaxSAT and CP-SAT models: a problem goes in, a formula and its decoder come out."""
