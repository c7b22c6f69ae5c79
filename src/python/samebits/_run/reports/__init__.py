"""Turns a verdict into text, JSON, Markdown and a page."""
