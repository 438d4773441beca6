"""Finds the old notes that never helped, and moves them to the trash."""
