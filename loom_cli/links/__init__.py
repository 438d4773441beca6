"""Where links lead, and moving a note without breaking them."""
