"""Overwriting a store, a model or a results folder deletes only what bigex wrote there."""

import os
import shutil

import pytest
from click.testing import CliRunner
from stores import matrix

import bigex as bx
from bigex.cli import main


def write_store(dest):
    bx.write(matrix(9, 20), dest, overwrite=True)


def write_model(dest):
    bx.save_model(bx.StandardScaler().fit(matrix()), dest, overwrite=True)


def write_results(dest):
    bx.write(matrix(), store := dest.with_name("cohort.zarr"), overwrite=True)
    options = ["--label=tissue", "--recipe=none", "--no-report", "--overwrite", f"--out={dest}"]
    result = CliRunner().invoke(main, ["classify", str(store), *options])
    if result.exit_code:
        raise bx.BigexError(result.stderr)


@pytest.fixture(params=[write_store, write_model, write_results])
def write(request):
    return request.param


@pytest.fixture
def dest(write, tmp_path):
    write(tmp_path / "out")
    return tmp_path / "out"


def folders_of(dest):
    return [dest, *(path for path in dest.rglob("*") if path.is_dir())]


@pytest.mark.crossed
@pytest.mark.parametrize("name", ["notes.txt", "2024", "._notes", "mine/zarr.json"])
def test_a_file_of_the_user_is_kept_at_any_depth(write, dest, name):
    for folder in folders_of(dest):
        (file := folder / name).parent.mkdir(exist_ok=True)
        file.write_text("precious")
        with pytest.raises(bx.BigexError, match=f"other files.*{name}"):
            write(dest)
        assert file.read_text() == "precious"
        shutil.rmtree(file.parent) if "/" in name else file.unlink()
    write(dest)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_of_the_user_is_kept(write, dest):
    (link := folders_of(dest)[-1] / "raw").symlink_to(dest.parent)
    with pytest.raises(bx.BigexError, match=r"other files.*raw'"):
        write(dest)
    assert link.is_symlink()


def test_what_macos_leaves_does_not_block_an_overwrite(write, dest):
    for folder in folders_of(dest):
        (folder / ".DS_Store").touch()
        for path in list(folder.iterdir()):
            path.with_name(f"._{path.name}").touch()
    write(dest)
    assert not list(dest.rglob(".*"))


def test_a_folder_that_was_only_looked_at_is_empty(tmp_path):
    (tmp_path / ".DS_Store").touch()
    bx.write(matrix(), tmp_path)
    assert bx.open(tmp_path).shape == matrix().shape


@pytest.mark.parametrize("name", ["model", "model/model.json", "model/weights.pt"])
def test_a_model_of_the_user_among_the_results_is_kept(tmp_path, name):
    write_results(dest := tmp_path / "out")
    shutil.rmtree(dest / "model")
    (dest / name).parent.mkdir(exist_ok=True)
    (dest / name).write_text("{}")
    with pytest.raises(bx.BigexError, match="other files"):
        write_results(dest)
    assert (dest / name).read_text() == "{}"


def test_the_results_of_another_program_are_kept(tmp_path):
    (dest := tmp_path / "out").mkdir()
    (dest / "metrics.json").write_text('{"accuracy": 0.9}')
    (dest / "predictions.tsv").write_text("precious")
    with pytest.raises(bx.BigexError, match="is not a results folder"):
        write_results(dest)
    assert (dest / "predictions.tsv").read_text() == "precious"
