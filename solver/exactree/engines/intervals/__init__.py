"""Search from the root that rules out whole intervals of thresholds, where those are many."""
