"""Files and text, in and out. Nothing here solves or checks."""
