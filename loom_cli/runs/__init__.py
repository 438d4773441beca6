"""Runs: pieces of work whose use of notes is logged, so that those notes can be credited with the verdict."""
