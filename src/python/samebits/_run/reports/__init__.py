"""Turns a verdict into JSON, Markdown and a page."""
