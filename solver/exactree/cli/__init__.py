"""The command line. It only parses and prints, and imports nothing heavy before it must.

`commands/` has the commands by topic, and `options` the options that they share. `command` makes a
command of a function, `output` ends it, and `main` gathers them all.
"""
