"""The ops on lists of tensors."""
