"""Runs in each process of the program: pins what could vary, and reports to the launcher."""
