"""Runs a notebook's file as the program of `samebits run`."""
