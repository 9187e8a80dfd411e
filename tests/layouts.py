"""Simulated tables, built from the model of columns, under headings that are made-up words."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Table:
    """``cells`` are the file's rows. ``expected`` has genes in rows."""

    cells: list[list[object]]
    expected: pd.DataFrame
    n_header_rows: int = 1
    #: What a refusal may name, and the options with which the user would then answer.
    extras: list[str] = field(default_factory=list)
    options: dict = field(default_factory=dict)

    def text(self, separator):
        return "".join(separator.join(map(str, row)) + "\n" for row in self.cells)

    def transposed(self):
        cells = [list(row) for row in zip(*self.cells, strict=True)]
        return Table(cells, self.expected, 1, self.extras, self.options)


def words(random, count):
    """No word of any language, so that no list of headings holds one."""
    found = {}
    while len(found) < count:
        pairs = (random.choice(list("bgjkwxz")) + random.choice(list("aiouy")) for _ in range(3))
        found["".join(pairs)] = None
    return list(found)


def gene_ids(random, count):
    numbers = random.choice(99_999, count, replace=False)
    pattern = random.choice(["ENSG000000{:05}", "ILMN_{}", "{}_at", "FBgn{:07}"])
    return [pattern.format(number) for number in numbers]


def sample_ids(random, count, style=None):
    first, second, *plain = words(random, count + 2)
    return {
        "numbered": [f"{first}{n + 1}" for n in range(count)],
        "grouped": [
            f"{(first, second)[2 * n // count]}_{n % -(-count // 2)}" for n in range(count)
        ],
        "paired": [f"P{n // 2 + 1}_{(first, second)[n % 2]}" for n in range(count)],
        "accessions": [f"GSM{81000 + n}" for n in range(count)],
        "words": plain,
    }[style or random.choice(["numbered", "grouped", "paired", "accessions", "words"])]


def expression(random, n_genes, n_samples, scale):
    """Samples agree from gene to gene, as real ones do, or else are drawn independently."""
    means = random.lognormal(5, 1.5, (n_genes, 1 if random.random() < 0.7 else n_samples))
    means = means * random.lognormal(0, 0.3, (n_genes, n_samples))
    if scale == "counts":
        return random.poisson(means)
    return (np.log2(means + 1) if scale == "log" else means).round(3)


def matrix(random, scale, style=None):
    n_genes, n_samples = int(random.integers(12, 90)), int(random.integers(3, 13))
    values = expression(random, n_genes, n_samples, scale)
    return pd.DataFrame(values, gene_ids(random, n_genes), sample_ids(random, n_samples, style))


def _laid_out(columns):
    return [list(row) for row in zip(*([*names, *cells] for names, cells in columns), strict=True)]


def _text(random, length):
    return random.choice(words(random, 3), length).tolist()


def _annotation(random, frame, scale):
    """Text, or numbers that differ in kind from the samples'."""
    length, kinds = len(frame), ["text", "text", "p", "position", "mean", "sum", "signed"]
    kind = random.choice(kinds + (["fraction"] if scale == "counts" else ["whole"]))
    return {
        "text": _text(random, length),
        "p": random.uniform(0, 1, length).round(4),
        "position": random.integers(10**6, 10**7, length),
        "mean": frame.mean(axis=1).round(3),
        "sum": frame.sum(axis=1).round(3),
        "signed": random.permutation(np.linspace(-2, 2, length)).round(3),
        "fraction": random.uniform(30, 70, length).round(2),
        "whole": random.integers(200, 9000, length),
    }[kind]


def clean(random):
    """A matrix with a sample that is all zeros, very shallow or oddly named, or several such."""
    scale = random.choice(["counts", "linear", "log"])
    frame = matrix(random, scale)
    zero, shallow, odd = random.integers(0, frame.shape[1], 3)
    if random.random() < 0.5:
        deep = frame.iloc[:, shallow]
        thin = random.binomial(deep, 0.002) if scale == "counts" else (deep / 5000).round(5)
        frame.isetitem(shallow, np.log2(2**deep / 500 + 1).round(3) if scale == "log" else thin)
    if random.random() < 0.5:
        frame.isetitem(zero, 0)
    if random.random() < 0.5:
        name = random.choice([*words(random, 2), "pool (rerun)", "B", "Undetermined", "x.2", "SE"])
        frame = frame.rename(columns={frame.columns[odd]: str(name)})
    ids = [(words(random, 1), frame.index)]
    return Table(_laid_out(ids + [([name], cells) for name, cells in frame.items()]), frame)


def wide(random, two_rows=False, with_text=True):
    """Annotations anywhere, and perhaps a second quantity for each sample."""
    scale = random.choice(["counts", "linear", "log"])
    frame = matrix(random, scale)
    corner, main, side, *extras = words(random, 3 + int(random.integers(0, 4)))
    quantities = {main: lambda name: frame[name]}
    kind = random.choice(["p", "other", *["text"] * with_text, *["none"] * 2 * (not two_rows)])
    if kind != "none":
        quantities[side] = {
            "p": lambda name: random.uniform(0, 1, len(frame)).round(4),
            "text": lambda name: _text(random, len(frame)),
            "other": lambda name: (
                (frame[name] / 7 + 0.01).round(4)
                if scale == "counts"
                else random.integers(9, 60, len(frame))
            ),
        }[kind]
    pairs = [(sample, quantity) for sample in frame for quantity in quantities]
    style = random.choice(["{0}.{1}", "{1} {0}", "{0}_{1}", "{1}-{0}", "bare", "repeated"])
    if style != "repeated" and random.random() < 0.5:
        pairs.sort(key=lambda pair: pair[1] != main)

    def heading(sample, quantity):
        if two_rows:
            return [sample, quantity]
        if kind == "none" or (style in ("bare", "repeated") and quantity == main):
            return [sample]
        return [{"bare": "{0}_{1}", "repeated": "{1}"}.get(style, style).format(sample, quantity)]

    columns = [(heading(*pair), quantities[pair[1]](pair[0])) for pair in pairs]
    above = [""] * two_rows
    for name in extras:
        cells = _annotation(random, frame, scale)
        anywhere = isinstance(cells, list) and not two_rows and style != "repeated"
        at = random.integers(len(columns) + 1) if anywhere else random.choice([0, len(columns)])
        if with_text or not isinstance(cells, list):
            columns.insert(at, ([*above, name], cells))
    cells = _laid_out([([*above, corner], frame.index), *columns])
    options = {"value_column": main} if kind != "none" else {}
    return Table(cells, frame, 1 + two_rows, [main, side, *extras], options)


def long(random):
    """The columns and the rows in any order, with a description of each gene and each sample."""
    frame = matrix(random, random.choice(["counts", "linear", "log"]))
    gene, sample, value, *extras = words(random, 6)
    table = frame.rename_axis(index=gene, columns=sample).stack().rename(value).reset_index()
    if random.random() < 0.5:
        table[extras[0]] = table[gene].map(dict(zip(frame.index, _text(random, 99), strict=False)))
    if random.random() < 0.5:
        table[extras[1]] = table[sample].map({n: "uv"[at % 2] for at, n in enumerate(frame)})
    if random.random() < 0.3:
        table[extras[2]] = random.uniform(0, 1, len(table)).round(4)
    order = random.choice(["gene", "sample", "shuffled"])
    if order != "gene":
        shuffled = table.iloc[random.permutation(len(table))]
        table = shuffled.sort_values(sample) if order == "sample" else shuffled
    table = table[list(random.permutation(table.columns))]
    cells = [list(table.columns), *table.to_numpy(object).tolist()]
    return Table(cells, frame, 1, [value, *extras], {"value_column": value})
