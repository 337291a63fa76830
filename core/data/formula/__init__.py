"""The spreadsheet-like language of computed columns and conditions. A formula is data, and is never run as Python."""
