"""Taking things out of a notebook: the trash, and the redaction of secrets."""
