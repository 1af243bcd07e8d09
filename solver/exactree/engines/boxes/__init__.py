"""Least depth on a table of numbers, where a threshold takes no memory of its own."""
