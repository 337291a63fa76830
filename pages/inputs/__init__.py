"""The forms that open data and change the study."""
