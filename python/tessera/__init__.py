"""Vulkan inference for ncnn models.

`Model` runs one from arrays to arrays. The rest is the interface of the `ncnn` package, so that code written for that
runs after `import tessera as ncnn`.
"""

from . import _native
from ._native import *  # noqa: F403
from .model import Error as Error
from .model import Model as Model

__version__: str = _native.VERSION
