"""Trees that may make errors: the fewest errors within caps on depth and size."""
