"""The largest inputs that are read. Each limit is far above real use."""

from bigex.errors import BigexError

LINE_BYTES = 64 * 2**20
COLUMNS = 3_000_000
#: Comments and titles above the header.
PREAMBLE_LINES = 10_000
#: What is held in memory as text: the ids and annotations of a matrix.
LABEL_BYTES = 256 * 2**20
#: Below the header, blank ones included.
LINES = 30_000_000
#: Of a long table, which has a line for each value.
LONG_LINES = 10_000_000_000
#: Comments and summaries among the rows.
ROWS_SET_ASIDE = 10_000
FILES = 1_000_000
TABLE_BYTES = 256 * 2**20
TABLE_CELLS = 50_000_000
#: What an archive or a workbook unpacks to, in scratch.
UNPACKED_BYTES = 64 * 2**30


def check(where: object, found: int, limit: int, what: str) -> None:
    if found > limit:
        raise BigexError(
            f"{where} has more than {limit:,} {what}, the most that bigex reads. "
            "Check that it is the right file, or split it."
        )
