"""The search for a table's reducts, from the pairs of rows that must be told apart."""
