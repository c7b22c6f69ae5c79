"""Starts the program, collects what its processes report, and gives the verdict."""
