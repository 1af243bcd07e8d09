"""The command line. It only parses and prints, and imports nothing heavy before it must."""
