"""The graph of a listing's distinct subtables, which fronts and hypotheses are computed on."""
