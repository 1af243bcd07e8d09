"""Cheap sets of elements that meet every edge of a hypergraph. Reducts and certificates are such.

The edges need not be listed beforehand. An oracle is shown each candidate, and answers with edges
that it misses:

    run = HittingRun(Elements(prices), deadline)
    run.start(LazyHypergraph(run.elements, oracle, deadline))
    portfolio.minimize(BudgetSearch(run))

`run.best`, its cost `run.upper` and the proved `run.lower` hold at every moment, so the work may be
stopped at any time. A set of elements is a bitmask, and a list of edges an array `[word, edge]`.

    hypergraph        what the methods ask of a problem, and one made from an oracle
    run               the two bounds
    greedy            a first solution
    budget_search     the exact search, on `branch_and_bound` and `local_search`
    maxsat            the exact method on a SAT or CP-SAT solver
    portfolio         those two in turns
    mmcs              all minimal solutions, or their number
    methods           one call for listed edges and a budget

Covers by rules have thousands of small edges, all listed, and long solutions:

    incidence         such a hypergraph, and its reductions
    weighting         local search on it
    lagrangian        a bound near that of the linear relaxation
    sparse            those three, and then an exact method for each core
"""
