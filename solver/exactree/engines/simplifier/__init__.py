"""The work behind `simplify`: smaller trees that give the same answers."""
