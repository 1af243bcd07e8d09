"""The fewest rules that give every input its answer, and the best rule for each row.

A rule's conditions are a *box* of inputs. For one answer, `on` has the boxes of inputs that need a
rule, and `off` those for which the answer is wrong.

    boxes       boxes as rows of words, and what kernels do with them
    layout      the way from features to those rows and back
    greedy      a first cover, and inputs of which no two share a rule
    primes      the largest boxes that miss `off`
    jobs        the boxes to cover, and their cheapest cover by primes
    parts       the search for the rules of one answer
    regions     a rule system split into boxes with one answer each
    unlisted    a cover and a bound where even those boxes are too many
    merging     a shorter system whose decisions still overlap
    run         all of it in turns
    each        the shortest or the widest rule of each row
"""
