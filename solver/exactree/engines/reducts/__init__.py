"""The search for a table's reducts, from the pairs of rows that must be told apart.

The *entry* of such a pair is the set of attributes on which its rows differ.

    packed_rows   rows as bit planes, and the groups of those that agree
    objects       a table's distinct rows, with a label for each
    scans         entries that a set of attributes misses
    greedy        a first set that suffices, its spare attributes, and the core
    evidence      the entries met so far, as a hypergraph
    brief_search  the exact search that settles most tables
    matrix        all minimal entries, by the kernels of `pairs`
    prover        a lower bound that the checker can follow
    run           the phases, and the check of what they find
    many_valued   the same where a row has a choice of decisions
"""
