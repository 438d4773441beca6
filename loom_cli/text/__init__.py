"""Reading text: its terms and language, what a person typed in a prompt, and what failed in an output."""
