"""Results as files: JSON, text, Word, HTML, Excel, figures and scripts."""
