"""The automata that simplify a discernibility matrix, as the paper defines them."""
