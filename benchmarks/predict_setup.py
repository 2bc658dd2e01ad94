"""What the prediction benchmarks share: their inputs, their models and a way to run the command."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from photoz import PhotoZ
from photoz.files import atomic, remove
from photoz.formats import open_writer, write_table
from photoz.formats.streams import open_output

ROOT = Path(__file__).resolve().parents[1]
MAGS, ERRORS = ([f"{kind}_{band}" for band in "ugriz"] for kind in ("mag", "err"))
FILE_ROWS = 250_000  # in each file of a folder


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir(), "photoz-benchmarks"), help="of inputs"
    )
    parser.add_argument("--effort", type=float, default=1.0, help="of pdfnet's training; lower it for a trial")
    parser.add_argument("--write", action="store_true", help="put the table in docs/benchmarks.md")
    return parser


def sdss_edr(part: str) -> Path:
    if not (path := Path(os.environ.get("PHOTOZ_DATA", ""), "benchmarks", f"sdss_edr_{part}.parquet")).is_file():
        raise SystemExit(f"{path} does not exist. Set PHOTOZ_DATA to the folder that holds benchmarks/.")
    return path.resolve()


def train(name: str, effort: float, folder: Path) -> Path:
    """The model as peers.py scores it."""
    model = {"name": name, "effort": effort} if name == "pdfnet" else name
    fitted = PhotoZ(model=model, data="extended", mags=MAGS, errors=ERRORS, redshift="z", id="id").fit(
        sdss_edr("train")
    )
    fitted.save(folder / name)
    return folder / name


def resampled(cache: Path, rows: int, suffix: str) -> Path:
    """A cached file of rows drawn from sdss_edr, with new ids. No suffix gives a folder of Parquet files."""
    path = cache / f"sdss_edr-{rows}{suffix}"
    if not path.exists():
        with atomic(path) as draft:
            _write(_draws(rows), rows, draft, suffix)
    return path


def _draws(rows: int) -> Iterator[pa.Table]:
    galaxies = pa.concat_tables(pq.read_table(sdss_edr(part), columns=MAGS + ERRORS) for part in ("train", "test"))
    rng = np.random.default_rng(0)
    for start in range(0, rows, FILE_ROWS):
        ids = np.arange(start, min(start + FILE_ROWS, rows))
        yield galaxies.take(rng.integers(len(galaxies), size=len(ids))).add_column(0, "id", pa.array(ids))


def _write(tables: Iterator[pa.Table], rows: int, path: Path, suffix: str) -> None:
    if suffix == ".parquet":  # with pyarrow's defaults, as a survey's file would be
        pq.write_table(pa.concat_tables(tables).replace_schema_metadata(), path)
    elif suffix == "":
        for number, table in enumerate(tables):
            write_table(table, path / f"{number}.parquet")
    elif suffix == ".h5":
        whole = pa.concat_tables(tables)
        with h5py.File(path, "w") as file:
            file.update({name: whole[name].to_numpy() for name in whole.column_names})
    elif suffix in (".txt", ".ecsv"):
        names = ["id", *MAGS, *ERRORS]
        types = "".join(f"# - {{name: {name}, datatype: {'int64' if name == 'id' else 'float32'}}}\n" for name in names)
        header = f"# %ECSV 1.0\n# ---\n# datatype:\n{types}" if suffix == ".ecsv" else "# "
        with open_output(path) as text:
            text.write(f"{header}{' '.join(names)}\n".encode())
            for table in tables:
                pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False, delimiter=" "))
    else:
        with open_writer(path) as writer:
            for table in tables:
                writer.write(table)


def launch(model: Path, source: Path, output: Path, *overrides: str, cores: int | None = None) -> subprocess.Popen:
    """Start `photoz predict`, confined to that many cores if they are given."""
    remove(output)
    command = [sys.executable, "-m", "photoz", "predict", f"run={model}", f"input={source}", f"output={output}"]
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    allowed = sorted(os.sched_getaffinity(0))
    if cores and cores > len(allowed):
        raise SystemExit(f"This needs {cores} cores, and the process may use {len(allowed)}.")
    confined = ["taskset", "-c", ",".join(map(str, allowed[:cores]))]
    return subprocess.Popen([*confined, *command, *overrides], cwd=ROOT, env=environment, stdout=subprocess.PIPE)


def require_rows(job: subprocess.Popen, rows: int) -> None:
    said = job.communicate()[0].decode()
    if job.returncode or f"Wrote {rows:,} rows to" not in said:
        raise SystemExit(f"{' '.join(map(str, job.args))} did not write {rows:,} rows: {said}")
