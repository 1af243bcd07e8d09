"""Rule systems, read from rule files, rule tables, DMN and logic functions."""
