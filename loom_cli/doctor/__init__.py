"""Finds what is wrong in a notebook, repairs what it safely can, and finds duplicates."""
