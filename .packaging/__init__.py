from .core import Finding, InputError, Results, __version__, analyse, predict

__all__ = ["Finding", "InputError", "Results", "__version__", "analyse", "predict"]
