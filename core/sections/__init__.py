"""One file or folder for each result: its numbers, blocks, methods text and JSON."""
