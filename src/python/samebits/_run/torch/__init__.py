"""Follows a PyTorch program, from inside its processes."""
