import gzip
import pickle
import shutil
import sys
import tarfile

import numpy as np
import pytest
import xarray as xr
from servers import serving
from stores import matrix

import bigex as bx
from bigex.store.location import locate

pytest.importorskip("aiohttp_retry")

X = matrix(20, 900)
STYLES = ["ranges", "whole", "chunked", "unframed"]


@pytest.fixture(autouse=True)
def _many_chunks():
    """These matrices keep chunks of the usual size."""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("bigex.store.remote.http.PAUSE", 0.001)
    bx.write(X, tmp_path / "x.gct")
    with serving(tmp_path) as server:
        yield server


def convert(server, name="x.gct", **options):
    # Small blocks make many ranges, and a new client takes the settings of this test.
    options = {"block_size": 2**15, "skip_instance_cache": True, **options}
    return bx.convert(f"{server.url}/{name}", server.folder / "x.zarr", storage_options=options)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", ["x.gct", "x.gct.gz", "x.tar"])
def test_any_server_gives_the_same_matrix(server, style, name):
    text = server.folder / "x.gct"
    (server.folder / "x.gct.gz").write_bytes(gzip.compress(text.read_bytes(), 1))
    with tarfile.open(server.folder / "x.tar", "w") as tar:
        tar.add(text, "x.gct")
    server.style = style
    np.testing.assert_array_equal(convert(server, f"{name}?signature=abcdef"), X)


@pytest.mark.parametrize("style", ["ranges", "chunked"])
@pytest.mark.parametrize("name", ["x.zip", "x.h5ad", "x.parquet"])
def test_a_format_with_an_index_is_read_from_any_server(server, style, name):
    pytest.importorskip({"x.h5ad": "anndata", "x.parquet": "pyarrow"}.get(name, "zipfile"))
    if name == "x.zip":
        shutil.make_archive(server.folder / "x", "zip", server.folder, "x.gct")
    elif name == "x.parquet":
        X.to_pandas().T.to_parquet(server.folder / name)
    else:
        bx.write(X, server.folder / name)
    server.style = style
    np.testing.assert_array_equal(convert(server, name), X)


def test_a_workbook_of_samples_is_read_from_a_server_without_ranges(server):
    pytest.importorskip("openpyxl")
    X["tissue"].to_series().rename("organ").to_excel(server.folder / "s.xlsx")
    server.style, url = "chunked", server.url
    found = bx.convert(f"{url}/x.gct", server.folder / "x.zarr", samples=f"{url}/s.xlsx")
    np.testing.assert_array_equal(found["organ"], X["tissue"])


def test_a_cluster_streams_from_a_server_without_ranges(server):
    from distributed import Client

    server.style = "chunked"
    with Client(processes=False, n_workers=1, dashboard_address="127.0.0.1:0"):
        np.testing.assert_array_equal(convert(server), X)


@pytest.mark.parametrize("style", ["ranges", "chunked"])
@pytest.mark.parametrize("status", [429, 503])
def test_every_request_is_tried_again(server, style, status):
    server.style, server.fault = style, lambda _: status if len(server.requests) % 3 else None
    np.testing.assert_array_equal(convert(server), X)


def test_a_range_that_breaks_off_is_fetched_again(server):
    server.fault = lambda _: "break" if len(server.requests) % 2 else None
    np.testing.assert_array_equal(convert(server), X)


@pytest.mark.parametrize("style", ["whole", "chunked"])
def test_a_stream_that_breaks_off_is_an_error(server, style):
    server.style, server.fault = style, lambda _: "break"
    with pytest.raises(bx.BigexError, match=r"Cannot reach .*/x\.gct: "):
        convert(server)
    assert not (server.folder / "x.zarr").exists()


@pytest.mark.parametrize(
    ("fault", "message", "tries"),
    [
        (401, "answers 401 Unauthorized.*credentials", 1),
        (403, "answers 403 Forbidden.*credentials", 1),
        (404, "does not exist", 1),
        (503, "answers 503 Service Unavailable", 5),
        ("silence", "does not answer", 1),
    ],
)
def test_a_failure_is_called_by_its_name(server, monkeypatch, fault, message, tries):
    if fault == "silence":
        monkeypatch.setattr("bigex.store.remote.http.SECONDS_OF_SILENCE", 0.3)
    server.fault = lambda _: fault
    with pytest.raises(bx.BigexError, match=message):
        convert(server)
    assert len(server.requests) == tries


def test_a_refusal_shows_no_signature_even_behind_a_chained_url(server):
    server.fault = lambda _: 403
    for chain in ("", "simplecache::"):
        with pytest.raises(bx.BigexError, match="403") as caught:
            locate(f"{chain}{server.url}/x.gct?signature=abcdef").kind()
        assert "abcdef" not in str(caught.value)


def test_headers_go_with_every_request_and_no_limit_cuts_a_long_download(server):
    server.fault = lambda request: None if request.headers["Token"] == "dummy" else 401
    np.testing.assert_array_equal(convert(server, headers={"Token": "dummy"}), X)
    file = pickle.loads(
        pickle.dumps(locate(f"{server.url}/x.gct", {"headers": {"Token": "dummy"}}))
    )
    assert file.kind() == "file"
    assert file.fs._session._client.timeout.total is None


def test_an_empty_file_is_no_failure_of_the_server(server):
    (server.folder / "empty").touch()
    with locate(f"{server.url}/empty").open() as file:
        assert file.read() == b""


@pytest.mark.parametrize("absent", [403, 404])
def test_a_store_opens_from_a_server_that_lists_no_folder(server, absent):
    bx.write(X, server.folder / "x.zarr")
    server.absent = absent
    xr.testing.assert_identical(bx.open(f"{server.url}/x.zarr"), X)
    with pytest.raises(bx.BigexError, match="only for reading"):
        bx.write(X, f"{server.url}/y.zarr")


@pytest.mark.parametrize("style", ["ranges", "chunked"])
def test_only_a_file_with_an_index_is_downloaded_and_only_without_ranges(server, style, tmp_path):
    from bigex.conversion.downloads import within_reach

    (tmp_path / "x.zip").write_bytes(content := b"PK\x03\x04" + bytes(2**21))
    server.style = style
    text, archive = (locate(f"{server.url}/{name}") for name in ("x.gct", "x.zip"))
    assert within_reach(text, lambda: tmp_path) is text
    found = within_reach(archive, lambda: tmp_path)
    assert (found.is_local, str(found)) == (style == "chunked", str(archive))
    assert found.read_bytes() == content


@pytest.mark.parametrize(("scheme", "module"), [("http", "aiohttp"), ("s3", "s3fs")])
def test_a_missing_library_names_its_extra(monkeypatch, scheme, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"bigex.store.remote.{scheme}", raising=False)
    with pytest.raises(bx.BigexError, match=rf"needs {module}.*'\.\[{scheme}\]'"):
        locate(f"{scheme}://127.0.0.1/x.gct")
