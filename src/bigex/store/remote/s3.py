"""S3, with a bound on the wait for a server that has fallen silent."""

from typing import Any

from botocore.exceptions import ConnectTimeoutError, ReadTimeoutError
from s3fs import S3FileSystem

_SILENT_TRIES = 2
#: Requests that queue for a connection would each wait out the silence in turn.
_CONNECTIONS = 256


class FileSystem(S3FileSystem):  # type: ignore[misc]
    read_timeout = 10
    retries = 3

    def __init__(self, config_kwargs: dict[str, Any] | None = None, **options: Any) -> None:
        config = {"max_pool_connections": _CONNECTIONS, **(config_kwargs or {})}
        super().__init__(config_kwargs=config, **options)

    async def get_s3(self, bucket: str | None = None) -> Any:
        client = await super().get_s3(bucket)
        client.meta.events.register("needs-retry.s3", _give_up_on_silence, unique_id=__name__)
        return client


def _give_up_on_silence(attempts: int, caught_exception: Exception | None, **_: object) -> None:
    """The tries of botocore and of s3fs multiply, which suits only an error that comes quickly."""
    is_silent = isinstance(caught_exception, ConnectTimeoutError | ReadTimeoutError)
    if is_silent and attempts >= _SILENT_TRIES:
        raise ConnectionError("it does not answer")  # which none of them tries again
