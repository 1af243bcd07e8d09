"""The fewest nodes or leaves for a table of numbers, where a threshold costs no memory.

A witness is stored as the least box around its rows. Every node is a box too, so it has the
witness's rows if it has that box. `search` raises the lower bound with the witnesses of `pool`,
`annealing` finds small trees, and `driver` lets the two take turns.
"""
