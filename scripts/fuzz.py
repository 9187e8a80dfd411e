"""Convert damaged copies of small files, with bounds checking on. Only a BigexError may come out.

    python scripts/fuzz.py --seconds 600 --seed 1

Each input that raises anything else is kept in the folder ``--findings``.
"""

import argparse
import gzip
import logging
import os
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

MATRICES = [
    b'#1.2\n2\t3\nName\tDescription\ta\tb\tc\nx\t"y, z"\t1.5\t0\t3e-4\nw\tna\tNA\t-7\t16777216\n',
    b"#1.3\r\n2\t2\t1\t1\r\nid\tsymbol\ta\tb\r\ndose\t-666\t1\t2\r\nx\tX\t1\t2\r\ny\tY\t3\t4\r\n",
    b'!Sample_characteristics_ch1\t"age: 5"\t"sex: f"\n!series_matrix_table_begin\n'
    b'"ID_REF"\t"a"\t"b"\n"x"\t1\t\n"y"\t0.25\tnull\n!series_matrix_table_end\n',
    b'\xef\xbb\xbf"";"a";"b"\n"x";1,5;"2.000,25"\n"x";;0,12345678901234567890123\n',
    b"title\n\nsample,age,TP53,MYC,\na,61,1.00000005960464478,2,\nb,,3,inf,\nc,7,1e-45,0,\n",
    b"a b c\n1 0.5  2 3\n2 4 5 6 \n3 7 8 9\n",
    b"N_unmapped\t9\t9\t9\nx\t1\t0\t1\ny\t2\t2\t0\n__no_feature\t5\t5\t5\n",
    b"#Chr\tstart\tend\tid\ta\tb\n22\t1\t2\tx\t-0.3\t1\nX\t3\t4\ty\t1\t2\n",
    b"0.5,1,2\n3,4,5\n6,7,8\n",
    b"gene,name,tissue,rep,TPM,count\nx,X,u,1,.5,1\nx,X,v,1,2,3\ny,Y,u,1,4,5\ny,Y,v,1,NA,7\n",
    b"x\ta\t1\ny\ta\t2\nx\tb\t3\ny\tb\t4\n",
    b"REF\ta\ta\tb\tb\nid\tcount\tp\tcount\tp\ngroup\tu\tu\tv\tv\nx\t1\t.1\t2\t.9\ny\t3\t0\t4\t1\n",
    b"id,s1,call,s2,call,logFC,padj,note,EC\nx,1,A,2,P,-1.5,.1,u\ny,3,P,4,P,2,.5\nz,5,A,9,M,0,1,v,w\n",
    b"id,a.Signal,a.p,b.Signal,b.p,sum\nx,9,.1,2,.2,11\ny,3,.5,4,0,7\nz,5,1,7,.9,12\ndiet,u,,v,,\n",
]
TABLES = [
    b'#Id\t#Dose\nid\tdose\na\t1.5\nB\t"two\nlines"\nc\t[Not Available]\n',
    b"3 2 1\n# u v\n0 0 1\n",
    b"#numeric\n#dose\n1 2\n",
    b"Class\nu\nv\n",
]
SPLINTERS = [
    *(bytes([character]) for character in b'\t\t,,;;  \n\n\r""\'#!.-+e0019\0\xff'),
    *(b'""', b"NA", b"1e999", b"1e39", b"16777217", b"9" * 30, b"." + b"0" * 300 + b"1", b"Total"),
    *("é−٣²".encode(), b"Length", b"gene", b"sample", b"9" * 5000, b"\t" * 40),
]
OPTIONS: dict[str, list[Any]] = {
    "samples_in": ["rows", "columns"],
    "header": [True, False],
    "id_column": ["2", False],
    "annotation_columns": ["1", "3"],
    "value_column": ["2", "3", "*", "count", "a,b", "p"],
    "decimal": [".", ","],
    "duplicates": ["sum", "mean", "first", "drop", "error"],
    "ignore_declared_size": [True],
}


def damage(content: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([0, 1, 1, 2, 3, 8])):
        start = chance.randrange(len(content) + 1)
        stop = start + chance.choice([0, 0, 1, 1, 4, 30, len(content) * (chance.random() < 0.3)])
        donor = chance.choice([content, *MATRICES])
        cut = chance.randrange(len(donor) + 1)
        choices = [b"", chance.choice(SPLINTERS), chance.choice(SPLINTERS), donor[cut : cut + 20]]
        content = content[:start] + chance.choice(choices) + content[stop:]
    return content


def make_case(folder: Path, chance: random.Random) -> tuple[list[Path], dict[str, Any]]:
    original = chance.choice(MATRICES)
    sources = [folder / name for name in ("a", "b")[: 1 + (chance.random() < 0.15)]]
    for source in sources:
        content = damage(original, chance)
        is_packed = chance.random() < 0.05
        source.write_bytes(damage(gzip.compress(content), chance) if is_packed else content)
    options = {name: chance.choice(of) for name, of in OPTIONS.items() if chance.random() < 0.1}
    if chance.random() < 0.25:
        options["samples"] = folder / "table"
        options["samples"].write_bytes(damage(chance.choice(TABLES), chance))
    return sources, options


def fuzz(folder: Path, seconds: float, seed: int, findings: Path) -> Counter[str]:
    import bigex as bx
    from bigex.formats.text import body

    bx.set_options(progress=False)
    (folder / "a").write_bytes(MATRICES[0].replace(b"16777216", b"16777217"))
    bx.convert(folder / "a", folder / "store.zarr")  # compiles every kernel, off the clock
    chance, outcomes, started = random.Random(seed), Counter[str](), time.monotonic()
    while time.monotonic() - started < seconds:
        sources, options = make_case(folder, chance)
        body.PIECE_BYTES = chance.choice([1, 7, 30, 2**20])
        try:
            bx.convert(sources, folder / "store.zarr", overwrite=True, **options)
            outcomes["converted"] += 1
        except bx.BigexError:
            outcomes["refused"] += 1
        except Exception:
            outcomes["failed"] += 1
            kept = findings / f"{seed}-{outcomes.total()}"
            kept.mkdir(parents=True, exist_ok=True)
            for file in [*sources, *filter(None, [options.get("samples")])]:
                (kept / file.name).write_bytes(file.read_bytes())
            (kept / "report").write_text(f"{options}\n{body.PIECE_BYTES}\n{traceback.format_exc()}")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--findings", type=Path, default=Path("findings"))
    arguments = parser.parse_args()
    logging.getLogger("bigex").setLevel(logging.ERROR)
    warnings.simplefilter("error", RuntimeWarning)
    # Numba's cache does not tell checked kernels from unchecked ones.
    cache = Path(__file__).resolve().parent / "__pycache__" / "bounds-checked"
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(cache))
    with tempfile.TemporaryDirectory() as folder:
        outcomes = fuzz(Path(folder), arguments.seconds, arguments.seed, arguments.findings)
    print(", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items())))
    sys.exit(bool(outcomes["failed"]))


if __name__ == "__main__":
    main()
