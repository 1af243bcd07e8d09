"""The search for trees with errors on questions that have two answers."""
