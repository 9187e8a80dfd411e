"""Convert a matrix to a store. This is ``bigex convert``; see ``--help``."""

from bigex.cli.convert import convert

if __name__ == "__main__":
    convert()
