"""Against a real S3 server on loopback, with dummy keys."""

import json
import socket
from uuid import uuid4

import numpy as np
import pytest
import xarray as xr
from stores import matrix, stream
from sweeping import IS_FULL

import bigex as bx
from bigex.store import chunks, location
from bigex.store.location import locate, redact
from bigex.store.writing import write_source

s3fs = pytest.importorskip("s3fs")
moto_server = pytest.importorskip("moto.server")

SECRET = "dummy-secret-7f3a"
OLD, NEW = (matrix(9, 30, seed=seed).reset_coords(drop=True) for seed in (0, 1))


def options_for(port):
    endpoint = f"http://127.0.0.1:{port}"
    return {"key": "dummy-key", "secret": SECRET, "endpoint_url": endpoint}


@pytest.fixture(scope="module")
def options():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("no_proxy", "127.0.0.1")
        server = moto_server.ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        yield options_for(server.get_host_and_port()[1])
        server.stop()


@pytest.fixture
def bucket(options, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1024)
    bucket = locate(f"s3://bucket-{uuid4().hex}", options)
    bucket.fs.mkdir(bucket.path)
    return bucket


def test_a_store_is_written_read_and_replaced(bucket, options):
    url = f"{bucket}/deep/x.zarr"
    bx.write(matrix(), url, storage_options=options)
    X = bx.open(url, storage_options=options)
    xr.testing.assert_identical(X, matrix())
    plain = xr.open_zarr(url, storage_options=options, chunks=None)
    np.testing.assert_array_equal(plain.expression, matrix())

    with pytest.raises(bx.BigexError, match="already exists"):
        bx.write(NEW, url, storage_options=options)
    bx.write(X[:2, :3].reset_coords(drop=True), url, overwrite=True, storage_options=options)
    np.testing.assert_array_equal(bx.open(url, storage_options=options), matrix()[:2, :3])
    files = bucket.fs.cat(bucket.fs.find(bucket.path))
    assert len(files) == 8
    assert not any(b"dummy" in content for content in files.values())
    with pytest.raises(bx.BigexError, match="overwritten"):
        X.compute()


@pytest.mark.parametrize("name", ["x.gct.gz", "x.h5ad"])
def test_a_file_is_written_and_converted(bucket, options, name):
    if name.endswith("h5ad"):
        pytest.importorskip("anndata")
    bx.write(NEW, f"{bucket}/{name}", storage_options=options)
    X = bx.convert(f"{bucket}/{name}", f"{bucket}/x.zarr", storage_options=options)
    np.testing.assert_array_equal(X, NEW)
    assert b"dummy" not in (bucket / "x.zarr/zarr.json").read_bytes()


@pytest.mark.parametrize("changes", [3, 11, 12, 13, 14, 16, 22, 23, 25] if IS_FULL else [12, 13])
def test_a_lost_connection_leaves_the_old_store_or_the_new(bucket, monkeypatch, changes):
    dest, call, made = bucket / "x.zarr", s3fs.S3FileSystem._call_s3, []
    bx.write(OLD, dest)

    async def failing(self, method, *arguments, **keywords):
        if method.startswith(("put", "copy", "delete")):
            made.append(keywords.get("Key", ""))
        if len(made) > changes and not keywords.get("Key", "").endswith("lock"):
            raise ConnectionError
        return await call(self, method, *arguments, **keywords)

    with monkeypatch.context() as patch, pytest.raises(bx.BigexError, match="Cannot reach"):  # noqa: PT012
        patch.setattr(s3fs.S3FileSystem, "_call_s3", failing)
        bx.write(NEW, dest, overwrite=True)
    expected = NEW if any("pointer" in key for key in made[:changes]) else OLD
    xr.testing.assert_identical(bx.open(dest), expected)

    (bucket / ".x.zarr.bigex-lock").remove()
    with pytest.raises(bx.BigexError, match="already exists"):
        bx.write(OLD, dest)
    assert bucket.names() == ["x.zarr"]
    xr.testing.assert_identical(bx.open(dest), expected)


def test_a_second_writer_is_refused(bucket):
    def interrupted():
        with pytest.raises(bx.BigexError, match="Another job is writing"):
            bx.write(OLD, bucket / "x.zarr", overwrite=True)
        yield NEW.values

    write_source(stream(NEW, blocks=interrupted()), bucket / "x.zarr", overwrite=False)
    xr.testing.assert_identical(bx.open(bucket / "x.zarr"), NEW)


def test_a_writer_whose_lease_ran_out_gives_way(bucket):
    lock = bucket / ".x.zarr.bigex-lock"

    def stalled():
        lock.write_bytes(json.dumps(json.loads(lock.read_bytes()) | {"renewed": 0}).encode())
        bx.write(OLD, bucket / "x.zarr")
        yield NEW.values

    with pytest.raises(bx.BigexError, match="Another job is writing"):
        write_source(stream(NEW, blocks=stalled()), bucket / "x.zarr", overwrite=True)
    xr.testing.assert_identical(bx.open(bucket / "x.zarr"), OLD)


def test_other_objects_are_never_deleted(bucket):
    for name in ("notes/a.txt", "x.zarr-notes"):
        (bucket / name).write_bytes(b"precious")
    with pytest.raises(bx.BigexError, match="is not a bigex store"):
        bx.write(NEW, bucket / "notes", overwrite=True)
    for X in (OLD, NEW):
        bx.write(X, bucket / "x.zarr", overwrite=True)
    assert sorted(bucket.names()) == ["notes", "x.zarr", "x.zarr-notes"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run[1]", "run*", "run?"])
def test_a_name_is_never_a_pattern(bucket, options, name):
    for folder, X in (("run1", OLD), (name, OLD), (name, NEW)):
        bx.write(X, f"{bucket}/{folder}/a.zarr", overwrite=True, storage_options=options)
    xr.testing.assert_identical(bx.open(bucket / "run1/a.zarr"), OLD)
    xr.testing.assert_identical(bx.open(bucket / f"{name}/a.zarr"), NEW)
    assert (bucket / name).names() == ["a.zarr"]


def test_a_missing_chunk_is_an_error(bucket):
    bx.write(NEW, bucket / "x.zarr")
    (bucket / "x.zarr/expression/c/1/0").remove()
    with pytest.raises(bx.BigexError, match="chunk expression/c/1/0 is missing"):
        bx.open(bucket / "x.zarr").compute()


def test_a_missing_bucket_is_explained(bucket, options):
    with pytest.raises(bx.BigexError, match="There is no store at"):
        bx.open("s3://absent/x.zarr", storage_options=options)
    with pytest.raises(bx.BigexError, match="is a whole bucket"):
        bx.write(NEW, bucket)
    for name in ("x.zarr", "x.csv"):
        with pytest.raises(bx.BigexError, match="s3://absent/x"):
            bx.write(NEW, f"s3://absent/{name}", storage_options=options)


@pytest.mark.usefixtures("options")
@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_server_is_a_plain_error(monkeypatch, listening):
    monkeypatch.setattr(location, "SECONDS_TO_ANSWER", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        options = options_for(silent.getsockname()[1])
        with pytest.raises(bx.BigexError, match=r"Cannot reach s3://b/x\.zarr: "):
            bx.open("s3://b/x.zarr", storage_options=options)
        with pytest.raises(bx.BigexError, match="Cannot reach"):
            bx.write(NEW, "s3://b/x.zarr", storage_options=options)


def test_a_key_inside_a_url_is_refused_unshown(options):
    with pytest.raises(bx.BigexError, match=r"^The URL of s3://b/x\.zarr has a key") as caught:
        bx.open(f"s3://dummy-key:a/{SECRET}@b/x.zarr", storage_options=options)
    assert "dummy" not in str(caught.value)


def test_an_error_shows_no_credential(bucket):
    with pytest.raises(bx.BigexError) as caught, bucket.explained():
        raise PermissionError(f"bad signature for {SECRET} at https://host/x?signature=abcdef")
    assert str(caught.value).count("bad signature for *** at https://host/x.") == 1
    assert caught.value.__suppress_context__


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr+et@bucket/x.zarr", "s3://bucket/x.zarr"),
        ("ftp://ada:p@ss@host:21/x", "ftp://host:21/x"),
        ("https://token@host/x?sig=1&key=2", "https://host/x"),
        ("simplecache::https://ada:pass@host/x", "simplecache::https://host/x"),
        ("https://host:8080/data@v2/x", "https://host:8080/data@v2/x"),
        ("s3://bucket/why?/k=1/x.zarr", "s3://bucket/why?/k=1/x.zarr"),
        ("abfs://box/x.zarr?sv=1&sig=a/b", "abfs://box/x.zarr"),
        ("https://host/x?token", "https://host/x"),
        ("data/what?@.zarr", "data/what?@.zarr"),
    ],
)
def test_urls_are_shown_without_credentials(url, shown):
    assert redact(url) == shown


def test_a_store_is_annotated(bucket, options):
    url, remote = f"{bucket}/x.zarr", {"storage_options": options}
    bx.write(X := matrix(2, 2), url, **remote)
    X["tissue"][:] = "liver"
    bx.annotate(url, samples=X["tissue"].to_series(), drop="length", **remote)
    xr.testing.assert_identical(bx.open(url, **remote), X.drop_vars("length"))
    assert len(bucket.fs.find(bucket.path)) == 10
