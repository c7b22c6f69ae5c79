"""Single ops through the Python package, against PyTorch."""
