"""Handles sparse tensors. Those of integers are left to PyTorch, once their indices are checked."""
