"""Holds the handlers that are written in Python. The table of ops names them."""
