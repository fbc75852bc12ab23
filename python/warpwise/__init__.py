"""Records a part of a Python program's CUDA work, and reads warpwise's reports.

The command `warpwise` and its library do all the work. docs/python.md describes this package.
"""

from ._command import WarpwiseError, load
from ._notebook import load_ipython_extension
from ._profile import Profile, attach, profile

__all__ = ["Profile", "WarpwiseError", "attach", "load", "load_ipython_extension", "profile"]
