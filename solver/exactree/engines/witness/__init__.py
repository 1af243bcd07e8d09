"""The search over listed rows that learns a witness from each failure.

A witness is a nogood: a set of rows that needs some cost. A tree for more rows is also a tree for
those, so every node that has a witness among its rows needs that cost too. A witness is stored as
one of its rows, the *anchor*, and a mask of the questions that it *holds*: those that all its rows
answer as the anchor does. Any other question *splits* it.

Some best tree for a witness starts with a question that splits it. So once a node has tried every
question that splits the union of the witnesses found below it, that union is the node's witness,
and the other questions need no try.

`engine` breaks a goal into relaxations, `gap` closes the bounds of one, and `workers` runs the two
kernels, `worst_case` and `additive`. With many thresholds, `ranges` and `numbers` take their place,
and keep a witness as a box. docs/algorithms/witness-search.md has an example.
"""
