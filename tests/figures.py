"""Reading back what a figure shows."""

import io
from itertools import combinations
from xml.etree import ElementTree

import dask.array as da
import matplotlib
import numpy as np

from bigex.engine.graphs import from_bands

AWKWARD = ["$x$", r"$\frac$", "<b>", "_first", r"a\$b"]


def shown_text(figure):
    """Every text as it is drawn. Mathematics would be drawn letter by letter."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.BytesIO(), format="svg")
    return {node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


def assert_legible(figure, texts):
    """No text is cut off by the figure's edge, covers another, or is too small to read."""
    figure.draw_without_rendering()
    boxes = [matplotlib.text.Text.get_window_extent(text) for text in texts]
    assert boxes
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations([box.padded(-0.5) for box in boxes], 2))
    assert min(text.get_size() for text in texts) >= 7


def counting_reads(values, height) -> tuple[da.Array, list[int]]:
    """A lazy matrix, and a list that gets the first row of each band that is read."""
    reads, starts = [], range(0, len(values), height)

    def loader(start):
        return lambda: reads.append(start) or np.ascontiguousarray(values[start : start + height])

    heights = [len(values[start : start + height]) for start in starts]
    return from_bands([*map(loader, starts)], heights, values.shape[1], values.dtype), reads
