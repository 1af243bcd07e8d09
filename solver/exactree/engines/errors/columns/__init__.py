"""The search for fewest errors on sorted columns, which takes any table."""
