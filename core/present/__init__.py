"""The blocks that results are described in, and the words and digits that they share."""
