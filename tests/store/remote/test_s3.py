"""An S3 server on loopback that fails after the store has been opened."""

import pickle
import threading
from collections import Counter

import numpy as np
import pytest
from servers import serving
from stores import matrix

import bigex as bx

pytest.importorskip("s3fs")

X = matrix(3, 4)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    bx.write(X, tmp_path / "bucket/x.zarr")
    with serving(tmp_path) as server:
        yield server


def opened(server, **config):
    options = {"key": "dummy", "secret": "dummy", "endpoint_url": server.url}
    lazy = bx.open("s3://bucket/x.zarr", storage_options=options | {"config_kwargs": config})
    server.requests.clear()
    return pickle.loads(pickle.dumps(lazy))  # as a worker has it


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "tries"), [("silence", 2), ("stall", 3)])
def test_a_stalled_read_is_given_up(server, fault, tries):
    lazy = opened(server, read_timeout=0.4)
    server.fault = lambda _: fault if len(server.requests) < 9 else 403
    with pytest.raises(
        bx.BigexError, match=r"Cannot reach s3://bucket/x\.zarr: it does not answer"
    ):
        lazy.compute()
    assert max(Counter(request.command for request in server.requests).values()) == tries


def test_no_request_waits_for_the_silence_of_another_to_end(server):
    bx.write(matrix(1, 1000), server.folder / "bucket/x.zarr", overwrite=True)
    lazy, together = opened(server), threading.Barrier(12, timeout=8)

    def once_twelve_have_come(request):
        if server.requests.index(request) < together.parties:
            together.wait()

    server.fault = once_twelve_have_come
    np.testing.assert_array_equal(lazy, matrix(1, 1000))
    assert not together.broken


@pytest.mark.parametrize("fault", ["silence", "break", 503])
def test_a_passing_fault_is_outlasted(server, fault):
    lazy, faults = opened(server, read_timeout=0.4), [fault]
    server.fault = lambda request: faults.pop() if faults and request.command == "GET" else None
    np.testing.assert_array_equal(lazy, X)
    assert not faults
