"""Web servers: read by ranges where they allow it, and else as one stream."""

from http import HTTPStatus
from typing import Any

import aiohttp
from aiohttp_retry import ExponentialRetry, RetryClient
from fsspec.asyn import sync
from fsspec.implementations.http import HTTPFileSystem, HTTPStreamFile

SECONDS_OF_SILENCE = 30
#: The first pause between tries is twice this, and each later one twice the last.
PAUSE = 0.25
TRIES = 5


class FileSystem(HTTPFileSystem):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"get_client": _client, **options})

    async def _info(self, url: str, **_: Any) -> dict[str, Any]:
        """Ask for one byte. What a server says of its ranges, or answers to HEAD, may be untrue."""
        headers = {**self.kwargs.get("headers", {}), "Range": "bytes=0-0"}
        session = await self.set_session()
        async with session.get(self.encode_url(url), **self.kwargs | {"headers": headers}) as reply:
            if reply.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # an empty file
                self._raise_not_found_for_status(reply, url)
        is_range = reply.status == HTTPStatus.PARTIAL_CONTENT
        stated = reply.headers.get("Content-Range" if is_range else "Content-Length", "")
        length = stated.rpartition("/")[2]
        is_encoded = reply.headers.get("Content-Encoding", "") not in ("", "identity")
        size = int(length) if length.isdigit() and not is_encoded else None
        return {"name": url, "type": "file", "size": size, "partial": is_range and bool(size)}

    def _open(self, path: str, **options: Any) -> Any:
        if (info := self.info(path))["partial"]:
            return super()._open(path, **options | {"size": info["size"]})
        session = sync(self.loop, self.set_session)
        stream = _Stream(self, path, loop=self.loop, session=session, **self.kwargs)
        stream.size = info["size"]
        return stream

    def _raise_not_found_for_status(self, response: aiohttp.ClientResponse, url: str) -> None:
        if response.status == HTTPStatus.NOT_FOUND:
            raise FileNotFoundError(url)
        if not response.ok:
            raise ConnectionError(f"the server answers {response.status} {response.reason}")


class _Stream(HTTPStreamFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        return False


class _Session(RetryClient):
    @property
    def _connector(self) -> Any:
        """What fsspec closes when its loop has already stopped."""
        return self._client.connector

    @property
    def headers(self) -> Any:
        """fsspec reads these since 2027.1."""
        return self._client.headers


async def _client(headers: dict[str, str] | None = None, **options: Any) -> RetryClient:
    # aiohttp's own limit is five minutes for a whole download, however well it is going.
    timeout = aiohttp.ClientTimeout(sock_connect=SECONDS_OF_SILENCE, sock_read=SECONDS_OF_SILENCE)
    # Sizes and ranges must count the file's own bytes.
    headers = {"Accept-Encoding": "identity", **(headers or {})}
    retries = ExponentialRetry(
        TRIES,
        PAUSE,
        statuses={HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS},  # and every 5xx
        exceptions={
            aiohttp.ClientOSError,
            aiohttp.ClientPayloadError,
            aiohttp.ServerDisconnectedError,
        },
        evaluate_response_callback=_arrives_whole,
    )
    session = aiohttp.ClientSession(headers=headers, **{"timeout": timeout, **options})
    return _Session(session, retry_options=retries)


async def _arrives_whole(reply: aiohttp.ClientResponse) -> bool:
    """Read a range here, where a connection that breaks in its middle is tried again."""
    if reply.status == HTTPStatus.PARTIAL_CONTENT and "Content-Encoding" not in reply.headers:
        await reply.read()
    return True
