from .errors import BigexError as BigexError
from .options import set_options as set_options

__version__: str
