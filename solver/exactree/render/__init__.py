"""Trees as text, pictures, rule lists and code."""
