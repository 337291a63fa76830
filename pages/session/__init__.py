"""One browser's work, and the server that keeps it private."""
