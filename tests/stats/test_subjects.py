import numpy as np
import pytest
import xarray as xr

from bigex import BigexError
from bigex.stats.subjects import find_subjects

PEOPLE = np.repeat(list("abcd"), 3)
BY_PERSON, WITHIN = np.repeat(["x", "y"], 6), np.tile(["x", "y", "z"], 4)


def cohort(ids=range(12), **annotations):
    coords = {name: ("sample", values) for name, values in annotations.items()}
    return xr.DataArray(np.ones((12, 2)), {"sample": list(ids), **coords}, ("sample", "gene"))


@pytest.mark.parametrize(
    "name", ["donor", "PATIENT_ID", "SUBJID", "Individual", "bcr_patient_barcode", "patient id:ch1"]
)
def test_an_annotation_is_found_by_its_name(name):
    found = find_subjects(cohort(**{name: PEOPLE}), BY_PERSON)
    assert (found.name, found.share_label) == (name, True)
    assert found.codes.tolist() == np.repeat(range(4), 3).tolist()


@pytest.mark.parametrize("name", ["patient_age", "donor sex", "age_of_patient", "case", "batch"])
def test_other_annotations_are_subjects_only_when_named(name):
    X = cohort(**{name: PEOPLE})
    assert find_subjects(X, BY_PERSON) is None
    assert find_subjects(X, BY_PERSON, name).name == name


@pytest.mark.parametrize("form", ["GTEX-{0}{0}{0}{0}-{1:04}-SM-1", "TCGA.AA.000{0}.{1:02}A"])
def test_ids_give_the_donor(form):
    X = cohort([form.format(person, at) for at, person in enumerate(PEOPLE)])
    assert len(set(find_subjects(X, WITHIN).codes)) == 4
    assert find_subjects(X, WITHIN, "none") is find_subjects(X, WITHIN, None) is None


def test_whether_the_label_is_mostly_the_same_within_one():
    X, ages = cohort(donor=PEOPLE), np.repeat([30.0, 45, 60, 75], 3)
    assert find_subjects(X, ["y", *BY_PERSON[1:]]).share_label
    assert find_subjects(X, ages + np.tile([0, 0.5, 1], 4)).share_label
    assert not find_subjects(X, WITHIN).share_label
    assert not find_subjects(X, np.tile([0.5, 1, 2], 4)).share_label


def test_subjects_must_repeat_among_labelled_samples_and_not_be_the_label():
    assert find_subjects(cohort(donor=PEOPLE), ["x", None, ""] * 4) is None
    assert find_subjects(cohort(donor=PEOPLE), "donor") is None
    assert find_subjects(cohort(donor=["a", *[None] * 11]), BY_PERSON) is None
    with pytest.raises(BigexError, match="Did you mean 'donor'"):
        find_subjects(cohort(donor=PEOPLE), BY_PERSON, "donr")
