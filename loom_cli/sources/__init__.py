"""Sources: folders and files that are searched beside the notebook, where they lie."""
