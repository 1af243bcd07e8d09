"""The families of problems that `generate` draws from."""
