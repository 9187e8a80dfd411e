import pytest
from click.testing import CliRunner
from stores import flip_a_byte, matrix, tiny_blocks

import bigex as bx
from bigex.cli import main


@pytest.fixture
def store(tmp_path):
    with tiny_blocks():
        bx.write(matrix(9, 30), tmp_path / "x.zarr")
    return tmp_path / "x.zarr"


def verify(store):
    return CliRunner().invoke(main, ["verify", str(store)])


def test_an_intact_store_passes(store):
    result = verify(store)
    assert result.exit_code == 0
    assert f"all {len(list(store.glob('expression/c/*/*')))} chunks" in result.stdout


def test_every_fault_is_listed(store):
    (store / "expression/c/0/1").unlink()
    flip_a_byte(store / "expression/c/1/2", -5)
    result = verify(store)
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "chunk expression/c/0/1 is missing",
        "chunk expression/c/1/2 is damaged",
    ]


def test_harm_to_any_file_is_found(store):
    for file in [path for path in store.rglob("*") if path.is_file()]:
        content = file.read_bytes()
        for harm in (flip_a_byte, lambda path: path.unlink()):
            harm(file)
            result = verify(store)
            assert result.exit_code == 1
            assert file.relative_to(store).as_posix() in result.output
        file.write_bytes(content)


@pytest.mark.parametrize(("before", "after"), [('"tissue"', '"tissuf"'), ("  30", "  31")])
def test_an_edit_to_the_metadata_is_found(store, before, after):
    root = store / "zarr.json"
    root.write_text(root.read_text().replace(before, after, 1))
    assert "zarr.json is missing or damaged" in verify(store).output
    with pytest.raises(bx.BigexError, match=r"zarr\.json is missing or damaged"):
        bx.open(store)
