from .errors import BigexError as BigexError
from .options import set_options as set_options
from .store.reading import open as open

__version__: str
