"""The bitset search over listed rows, which learns a witness from each failure.

A *witness* is a set of rows that already needs at least some bound. It is stored as one of its
rows, the *anchor*, and the mask of the questions that all its rows answer alike, which it *holds*.
It lies inside a node exactly if the anchor does and it holds every question asked on the way.
A question that a witness holds leaves that witness whole in one branch, so it cannot help.
"""
