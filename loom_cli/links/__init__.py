"""Resolving links, and moving a note without breaking them."""
