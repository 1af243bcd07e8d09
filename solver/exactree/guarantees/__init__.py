"""The depths of a problem, and the inequalities that the papers prove between them."""
