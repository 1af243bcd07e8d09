"""The engines that drive the logical encodings with python-sat and OR-Tools."""
