"""Trees as JSON, text, pictures, rules and code."""
