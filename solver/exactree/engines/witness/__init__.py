"""The bitset search over listed rows, which learns a witness from each failure.

A witness is a nogood: a set of rows that needs some cost, so that every node that holds those rows
needs it too.
"""
