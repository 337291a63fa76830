import os

# The tests run side by side, and BLAS's threads would only fight them for the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
