"""Every notebook runs as it is committed, and prints what independent references give."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import pytest

jupyter_client, nbclient, nbformat = map(
    pytest.importorskip, ["jupyter_client", "nbclient", "nbformat"]
)

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SIMULATED = "0-quick-start"
#: Undoes the notebook before. A reset also deletes ``__spec__``, which starting a worker needs.
AFRESH = """
import bigex
bigex.set_options(memory=None)
import os; os.chdir("{folder}")
%reset -f
__spec__ = None
"""
PRINTS = {
    SIMULATED: ["The cluster predicts the same: True"],
    "1-gtex-tissues": ["3,081 of 3,148", "3-NN: 148 of 156", "0.16691 0.13789 0.09847"],
    "2-brain-tumours": ["2146 2142 40", "samples: 0.9429", "fold: 0.8418", "23 predictions"],
    "3-breast-cancer-receptor": ["176 genes", "COX7C", "training samples: 1.000"],
    "4-tumour-types-by-pca": ["0.11767 0.07856 0.06759 0.0603"],
    "5-prostate-features": ["308 of 675 genes"],
    "6-airway-treatment": ["paired: 5,014 of 15,926", "unpaired: 1,882", "CRISPLD2", "2.624115"],
    "7-two-studies": ["129 samples", "After: the study explains 0% of the first component"],
}


def read(name):
    return nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_each_notebook_is_listed_and_has_no_outputs():
    assert sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")) == list(PRINTS)
    assert not [name for name in PRINTS if outputs(read(name))]


@pytest.fixture
def another_cluster():
    """Hold Dask's usual port, as a cluster beside this one would. Asking for it gives a warning."""
    with socket.socket() as holder:
        with suppress(OSError):  # then it is held already
            holder.bind(("127.0.0.1", 8787))
            holder.listen()
        yield


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """The notebooks share one, since its imports take longer than most of them do."""
    settings = {"IPYTHONDIR": str(tmp_path_factory.mktemp("ipython")), "OMP_NUM_THREADS": "1"}
    manager, run_sync = jupyter_client.AsyncKernelManager(), nbclient.util.run_sync
    inherited = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    run_sync(manager.start_kernel)(env=inherited | settings)
    yield manager
    run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.usefixtures("another_cluster")
@pytest.mark.parametrize("name", PRINTS)
def test_notebook(name, kernel, request, tmp_path):
    folder = tmp_path / "checkout" / "notebooks"
    folder.mkdir(parents=True)
    if name != SIMULATED:
        (tmp_path / "shared").symlink_to(request.getfixturevalue("data").parent)
    notebook = read(name)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(AFRESH.format(folder=folder)))

    shown = outputs(nbclient.execute(notebook, km=kernel, timeout=300))
    text = "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in shown)
    assert [line for line in PRINTS[name] if line not in text] == []
    assert "Warning" not in text, text
    assert any("image/png" in output.get("data", {}) for output in shown)
