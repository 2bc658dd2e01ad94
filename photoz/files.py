"""Writes that either finish or leave nothing behind."""

import json
import math
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from photoz.errors import PhotozError


def check_overwrite(path: Path, overwrite: bool, key: str = "output", problem: str = "already exists") -> None:
    if path.exists() and not overwrite:
        raise PhotozError(f"{path} {problem}. Set another {key}, or overwrite=true to replace it.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write as a file or a folder. It takes `path`'s name only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        # Libraries name the draft, which the user never asked for, or no file at all.
        if error.errno and draft.name in str(error.filename or draft):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        remove(draft)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and SIGTERM back until the block ends: for a few renames that must happen together."""
    # Python runs handlers in the main thread only, so no other can be interrupted.
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    received: list[int] = []
    handlers = {stop: signal.signal(stop, lambda number, _: received.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in received:
            signal.raise_signal(number)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):  # a read-only file system refuses even to unlink what is not there
        path.unlink(missing_ok=True)


def write_json(value: Any, path: Path) -> None:
    """Strict JSON, written atomically: NaN and infinities become null."""
    with atomic(path) as draft:
        draft.write_text(json.dumps(_plain(value), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
