"""Holds the handlers that are written in Python. The table of ops names them.

A call costs 20 microseconds or more here, against one or two in C, so these are for the rarer ops.
"""
