"""Where scratch is, and what to say when it is full or closed to writing."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bigex.errors import BigexError
from bigex.options import get_options

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to_scratch(folder: str | Path | None = None) -> Iterator[Path]:
    """Yield the scratch folder, or else ``folder``, and explain a failure to write there.

    The block may read other files too, whose errors pass unchanged.
    """
    try:
        folder = Path(folder or get_options().scratch or tempfile.gettempdir())
    except FileNotFoundError:
        raise _unusable("a temporary folder", "none can be written to") from None
    try:
        yield folder
    except OSError as error:
        is_inside = Path(str(error.filename)).is_relative_to(folder)
        if is_inside or error.errno in (*NO_ROOM, errno.EROFS):
            raise _unusable(folder, error.strerror) from error
        raise


def _unusable(folder: object, reason: str | None) -> BigexError:
    return BigexError(
        f"Cannot keep intermediate results in {folder}: {reason}. Name a folder that you can "
        "write to, with more room, through --scratch or set_options(scratch=...)."
    )
