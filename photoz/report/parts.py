"""What a section of the page is made of. A section module has `section(board) -> Section`."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from photoz.report.tables import Table

LONG = 8  # lines


@dataclass(frozen=True)
class Plate:
    """A figure, saved under `name`. On a narrow screen the page stacks the columns of one that is `separable`."""

    name: str
    caption: str
    figure: Figure
    separable: bool = False


@dataclass(frozen=True)
class Saved:
    """A figure that is in figures/ already."""

    name: str
    caption: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Tiles:
    """Headline figures: (label, value, small print)."""

    items: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Details:
    """Blocks that stay folded until the reader opens them."""

    summary: str
    blocks: Sequence["Block"]


Block = str | Table | Plate | Saved | Code | Caution | Bullets | Tiles | Details  # a str is a paragraph


@dataclass(frozen=True)
class Section:
    """One without blocks is left out."""

    title: str
    blocks: Sequence[Block]


def folded_if_long(summary: str, block: Table | Bullets) -> Block:
    lines = block.rows if isinstance(block, Table) else block.items
    return Details(summary, [block]) if len(lines) > LONG else block
