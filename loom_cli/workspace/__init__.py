"""Path rules, the two storage backends, and the file operations built on them."""
