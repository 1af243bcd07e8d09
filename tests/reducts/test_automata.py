from itertools import compress, product

import numpy as np

from exactree.reducts import automata


def test_the_automaton_gives_the_relation_of_any_two_lines():
    for p, q in product(product((0, 1), repeat=4), repeat=2):
        ones, others = (set(compress(range(4), line)) for line in (p, q))
        holds = ones >= others, ones <= others
        expected = {
            (True, True): automata.EQUAL,
            (True, False): automata.P_HOLDS_Q,
            (False, True): automata.Q_HOLDS_P,
            (False, False): automata.INCOMPARABLE,
        }[holds]
        assert automata.run_automaton(np.uint8(p), np.uint8(q)) == expected
