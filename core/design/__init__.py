"""What is to be fitted: the question and the model, the rows used, the coding, and the matrix."""
