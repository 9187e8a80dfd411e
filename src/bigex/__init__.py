"""Filter, normalize and classify gene-expression matrices too big for RAM.

Each name is imported on first use, because the whole stack takes seconds to load.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
