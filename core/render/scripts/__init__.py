"""Scripts that redo an analysis without Oddsboard. The user's text enters them only as escaped string literals."""
