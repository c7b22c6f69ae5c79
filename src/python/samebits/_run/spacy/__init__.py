"""Follows a spaCy program, from inside its processes."""
