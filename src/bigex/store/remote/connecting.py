"""The file system for a URL."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import fsspec

from bigex.errors import BigexError

#: Each names a module beside this one, and the extra that installs what it needs.
_ADAPTED = {"http": "http", "https": "http", "s3": "s3", "s3a": "s3"}


def connect(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    """The file system, and the path within it. Nothing is requested yet."""
    protocol, module = url.partition("://")[0], None
    if extra := _ADAPTED.get(protocol):
        try:
            module = import_module(f"{__package__}.{extra}")
        except ModuleNotFoundError as error:
            raise BigexError(
                f"{protocol}:// needs {error.name}. In the bigex folder, run: "
                f"pip install '.[{extra}]'"
            ) from None
    fs, path = fsspec.url_to_fs(url, **{"use_listings_cache": False, **options})
    if module:
        is_fresh = options.get("skip_instance_cache", False)
        fs = module.FileSystem(**fs.storage_options, skip_instance_cache=is_fresh)
    return fs, path


def uncached(fs: Any) -> Any:
    """The file system behind a URL such as ``simplecache::s3://bucket``."""
    from fsspec.implementations.cached import CachingFileSystem

    return uncached(fs.fs) if isinstance(fs, CachingFileSystem) else fs
