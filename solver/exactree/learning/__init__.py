"""The bridge to scikit-learn."""
