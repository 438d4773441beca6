"""Detects tokens, private keys and passwords, and warns of them or refuses to store them."""
