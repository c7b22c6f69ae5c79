"""Every change that samebits makes to PyTorch's Python interface, with a module for each subject."""
