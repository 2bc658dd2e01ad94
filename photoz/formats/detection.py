"""Which format a file is in, and its reader."""

import codecs
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from photoz.errors import PhotozError, closest
from photoz.formats.options import ReadOptions
from photoz.formats.source import Source, readable
from photoz.formats.streams import open_bytes, table_suffix


class Format(NamedTuple):
    reader: str  # a callable of (path, name, options) that returns a Source
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()  # how such a file starts


FORMATS = {
    "parquet": Format("parquet:ParquetSource", (".parquet", ".pq", ".parq"), (b"PAR1\x15",)),
    "arrow": Format("arrow:ArrowSource", (".arrow", ".feather"), (b"ARROW1\0",)),
    "fits": Format("fits:open_fits", (".fits", ".fit", ".fts"), (b"SIMPLE  =",)),
    "hdf5": Format("hdf5:Hdf5Source", (".hdf5", ".h5", ".hdf", ".hd5"), (b"\x89HDF",)),
    "ecsv": Format("ecsv:EcsvSource", (".ecsv",), (b"# %ECSV",)),
    "votable": Format("votable:open_votable", (".vot", ".votable", ".xml"), (b"<?xml", b"<VOTABLE")),
    "text": Format("text:TextSource", (".csv", ".tsv", ".txt", ".dat", ".cat", ".tab", ".ascii")),
}
# What a failed download leaves under the catalog's name.
_IMPOSTORS = {b"<!doctype html": "a web page", b"<html": "a web page", b"version https://git-lfs": "a Git LFS pointer"}


def named_format(name: str) -> str:
    """The format that `catalog.format` means. A suffix, such as csv, names its format too."""
    found = name.lower() if name.lower() in FORMATS else format_by_suffix(Path(f"file.{name}"))
    if found is None:
        raise PhotozError(f"catalog.format={name} is unknown. {closest(name, FORMATS)}")
    return found


def format_by_suffix(path: Path) -> str | None:
    return next((name for name, format in FORMATS.items() if table_suffix(path) in format.suffixes), None)


def open_file(path: Path, name: str, options: ReadOptions) -> Source:
    with readable(name):
        with open_bytes(path) as stream:
            start = stream.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
        if not start and path.stat().st_size < 64:
            raise PhotozError(f"{name} is empty. If it should not be, copy or download it again.")
        for signature, impostor in _IMPOSTORS.items():
            if start.lower().startswith(signature):
                raise PhotozError(f"{name} is {impostor}, not a table. Download the catalog itself.")
        # Content outranks the suffix, which people choose freely.
        by_content = next((key for key, format in FORMATS.items() if start.startswith(format.signatures)), None)
        format = named_format(options.format) if options.format else by_content or format_by_suffix(path) or "text"
        return resolve_name(f"photoz.formats.{FORMATS[format].reader}")(path, name, options)
