"""Every change that samebits makes to PyTorch's interface, with a module for each subject."""
