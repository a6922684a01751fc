"""Files that may be compressed."""

import bz2
import gzip
import io
from pathlib import Path


def opened(path: Path) -> io.BufferedIOBase:
    """The file's bytes, unpacked if its name says that it is packed."""
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".bz2":
            return bz2.open(path)
    return path.open("rb")
