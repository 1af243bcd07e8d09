"""The witness search for any cost on a table of numbers, where a threshold takes no memory.

A node is a list of rows, and a witness the box around some. The thresholds of a feature are tried a
range at a time. `search` is the recursion, `cuts` keeps a node's ranges, `nogoods` finds and
remembers witnesses, and `worker` sets up their memory.
"""
