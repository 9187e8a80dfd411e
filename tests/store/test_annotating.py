"""``annotate``: what it changes, what it leaves, and what a kill at any moment leaves."""

import itertools
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from stores import check_interrupted_annotation, faults, matrix, names_in

import bigex as bx
from bigex.store import annotating, reading
from bigex.store.location import Location, locate
from bigex.store.locking import sole_writer

IDS = [f"s{number}" for number in range(37)]


def test_tables_add_and_replace_and_no_value_is_touched(store, tmp_path, caplog):
    def chunks():
        files = (store / "expression" / "c").rglob("*")
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    before, opened = chunks(), bx.open(store)
    rows = "".join(f"{name};{'ab'[n % 2]};{n},5\n" for n, name in enumerate(IDS))
    (tmp_path / "more.csv").write_text(f"sample;Tissue;RIN/2\n{rows}other;c;1,5\n")
    bx.annotate(store, samples=tmp_path / "more.csv", genes=pd.Series({"g2": "MYC"}, name="symbol"))

    X = bx.open(store)
    assert "".join(X["tissue"].values) == "ab" * 18 + "a"
    assert_array_equal(X["RIN/2"], np.arange(37) + 0.5)
    assert X["symbol"].to_series().dropna().to_dict() == {"g2": "MYC"}
    assert_array_equal(X["length"], matrix()["length"])
    assert chunks() == before
    assert_array_equal(opened, matrix())
    assert "Replaced 'tissue' for 37 of 37 samples" in caplog.text

    arrays = ["RIN_2", "expression", "gene", "length", "sample", "symbol", "tissue"]
    assert names_in(store) == [*arrays, "zarr.json"]
    for consolidated in (True, False):
        plain = xr.open_zarr(store, consolidated=consolidated)["expression"]
        assert_array_equal(plain["tissue"], X["tissue"])
        assert_array_equal(plain["RIN_2"], X["RIN/2"])
    assert not faults(store)
    bx.write(matrix(), store, overwrite=True)


def test_samples_that_a_table_does_not_list_keep_their_value(store):
    bx.annotate(store, samples=pd.DataFrame({"age": np.arange(37), "ill": True}, IDS))
    fixes = pd.DataFrame({"tissue": ["liver", None], "age": [70, 71], "ill": False}, ["s3", "s1"])
    bx.annotate(store, samples=fixes)
    X, tissues = bx.open(store), matrix()["tissue"].to_series()
    tissues[["s3", "s1"]] = "liver", np.nan
    pd.testing.assert_series_equal(X["tissue"].to_series(), tissues)
    assert (X["age"].dtype, X["ill"].dtype) == (np.int64, bool)
    assert X["age"].values[:5].tolist() == [0, 71, 2, 70, 4]


def test_a_name_of_the_other_axis_or_of_a_stray_folder_is_left_alone(store):
    (store / "notes").mkdir()
    (store / "notes" / "mine.txt").write_text("keep")
    (store / "tissue" / "mine.txt").write_text("keep")
    for value in (1, 2):
        bx.annotate(store, samples=pd.DataFrame({"length": value, "notes": value}, IDS))
    bx.annotate(store, drop="tissue")
    X = bx.open(store)
    assert set(X.coords) == {"sample", "gene", "length", "sample_length", "notes"}
    assert X["length"].dims == ("gene",)
    assert X["sample_length"].values[0] == X["notes"].values[0] == 2
    assert [path.read_text() for path in store.rglob("mine.txt")] == ["keep"] * 2
    assert not faults(store)


def test_a_store_of_the_first_release_is_annotated(tmp_path):
    store = shutil.copytree(Path(__file__).parent / "frozen" / "version-1.zarr", tmp_path / "x")
    before = bx.open(store).compute()
    bx.annotate(store, samples=pd.Series(7.5, before["sample"].values, name="RIN"))
    xr.testing.assert_identical(bx.open(store).drop_vars("RIN"), before)
    assert not faults(store)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to change"),
        ({"drop": "tisue"}, "no annotation 'tisue' to drop. Did you mean 'tissue'"),
        ({"drop": "sample"}, "no annotation 'sample'"),
        ({"samples": "absent.tsv"}, "does not exist"),
        ({"samples": pd.DataFrame({"a": [1, 2]}, ["x", "y"]), "drop": "tissue"}, "no sample id"),
    ],
)
def test_bad_input_changes_nothing(store, arguments, message):
    with pytest.raises(bx.BigexError, match=message):
        bx.annotate(store, **arguments)
    xr.testing.assert_identical(bx.open(store), matrix())


def test_another_writer_is_not_disturbed(store):
    with sole_writer(locate(store)), pytest.raises(bx.BigexError, match="Another job"):
        bx.annotate(store, drop="tissue")


def test_a_reader_that_is_overtaken_starts_again(store, monkeypatch):
    def overtaken(folder, *column):
        monkeypatch.undo()
        bx.annotate(store, samples=pd.Series("liver", IDS, name="tissue"))
        return reading.read_column(folder, *column)

    monkeypatch.setattr(reading, "read_column", overtaken)
    assert set(bx.open(store)["tissue"].values) == {"liver"}


def test_a_full_disk_leaves_the_old_annotations_and_nothing_else(store, monkeypatch):
    before, put = names_in(store), annotating._put

    def filling(folder, key, content):
        if key == "age/zarr.json":
            raise OSError(28, "No space left on device")
        put(folder, key, content)

    monkeypatch.setattr(annotating, "_put", filling)
    with pytest.raises(bx.BigexError, match="Ran out of room"):
        bx.annotate(store, samples=pd.Series(1, IDS, name="age"))
    assert names_in(store) == before


class Killed(BaseException):
    pass


def test_a_kill_at_any_moment_leaves_the_old_annotations_or_the_new(tmp_path, monkeypatch):
    """From some change to the disk onwards, none is made. A write that is cut off is half done."""
    left = [np.inf]

    def dying(change):
        def attempt(*arguments, **options):
            left[0] -= 1
            if left[0] >= 0:
                return change(*arguments, **options)
            if left[0] == -1 and change.__name__ == "write_bytes":
                change(arguments[0], bytes(arguments[1])[: len(arguments[1]) // 2])
            raise Killed

        return attempt

    for owner, name in [(Path, "write_bytes"), *((os, n) for n in ("replace", "unlink", "rmdir"))]:
        monkeypatch.setattr(owner, name, dying(getattr(owner, name)))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr("bigex.store.locking._can_lock", lambda _: True)

    outcomes = []
    for moment in itertools.count():

        def interrupt(annotate, moment=moment):
            left[0] = moment
            try:
                annotate()
            except Killed:
                return True
            finally:
                left[0] = np.inf

        if (
            outcome := check_interrupted_annotation(str(tmp_path / "x.zarr"), interrupt, moment)
        ) is None:
            break
        outcomes.append(outcome)
    assert outcomes == sorted(outcomes)
    assert outcomes.count(False) > 8 < outcomes.count(True)


def test_on_object_storage_too(monkeypatch, tmp_path):
    """From some request onwards, none that changes the store arrives."""
    left, url = [np.inf], f"memory://{tmp_path.name}/x.zarr"

    def dying(change):
        def attempt(place, *arguments, **how):
            left[0] -= "bigex-lock" not in place.path
            if left[0] < 0 and "bigex-lock" not in place.path:
                raise ConnectionAbortedError
            return change(place, *arguments, **how)

        return attempt

    for name in ("write_bytes", "remove"):
        monkeypatch.setattr(Location, name, dying(getattr(Location, name)))

    def interrupt(moment, annotate):
        left[0] = moment
        try:
            annotate()
        except ConnectionAbortedError:
            return True
        finally:
            left[0] = np.inf

    outcomes = []
    for moment in itertools.count():
        cut = partial(interrupt, moment)
        if (outcome := check_interrupted_annotation(url, cut, moment)) is None:
            break
        outcomes.append(outcome)
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {False, True}
