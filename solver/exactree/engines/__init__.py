"""The algorithms, a folder for each method. They never read, print or check."""
