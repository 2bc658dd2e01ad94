"""Lines of text as rows of cells: which delimiter parts them, and where the header ends and the body starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from photoz.errors import PhotozError
from photoz.formats.cells import BLANKS, NUMBER

SAMPLE_ROWS = 100
WHITESPACE = " "
# In order of preference: a comma may be a decimal mark, and a space may be padding.
DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)
_SPREADSHEET_ERROR = re.compile(r"\s*#(N/A|DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|#{2,}[,;\t]\S)")
_SPELLED = {"tab": "\t", "\\t": "\t", "whitespace": WHITESPACE, "space": WHITESPACE, "comma": ",", "semicolon": ";"}


class Row(NamedTuple):
    line: int  # counted from 0
    cells: list[str]


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(line)


def is_total(row: Row) -> bool:
    """Whether it starts with the word that a spreadsheet puts beside its sums."""
    return bool(re.fullmatch(r"(grand )?totals?:?", next(filter(None, row.cells), ""), re.IGNORECASE))


def split_rows(lines: Sequence[str], delimiter: str, strict: bool = False, blanks: int = 0) -> Iterator[Row]:
    """The cells of each row, without padding. Comments are passed over, as are blank rows without `blanks` cells."""
    if delimiter == WHITESPACE:
        lines = [line.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ").strip() + "\n" for line in lines]
    else:  # the csv module takes padding before a quoted cell, but not after it
        padding = re.compile(rf'(?<=[^"]") +(?={re.escape(delimiter)}|\r?$)')
        lines = [padding.sub("", line) if '" ' in line else line for line in lines]
    kept = ("" if is_comment(line) else line for line in lines)
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]) or 0 < blanks <= len(cells):
                yield Row(line, cells)
            line = reader.line_num
    except csv.Error:
        yield Row(line, [])  # an unclosed quote


class Sample:
    """The first rows as one delimiter splits them: titles, then a `header` if there is one, then the `body`.

    `fields` is a usual row's length, `filled` that without blank fields at the end, and `digits` the characters that
    fall in numbers, which is highest under the right delimiter.
    """

    def __init__(self, lines: Sequence[str], delimiter: str) -> None:
        self.delimiter = delimiter
        rows = list(islice(split_rows(lines, delimiter), SAMPLE_ROWS))
        numbers = [[at for at, cell in enumerate(row.cells) if NUMBER.fullmatch(cell)] for row in rows]
        self.digits = sum(len(row.cells[at]) for row, found in zip(rows, numbers, strict=True) for at in found)
        # Each number votes for its row's length, so that titles and headers count only in a table without numbers.
        votes = Counter(len(row.cells) for row, found in zip(rows, numbers, strict=True) for _ in found)
        self.fields = max(votes or (votes := Counter(len(row.cells) for row in rows)), key=votes.__getitem__, default=0)
        usual = [found for row, found in zip(rows, numbers, strict=True) if found and len(row.cells) == self.fields]
        counts = Counter(at for found in usual for at in found)
        self._numeric = [at for at, count in counts.items() if 2 * count > len(usual)]
        self.header, self.start = self._find_header(lines, rows)
        self.body = [row for row in rows if row.line >= self.start]
        self.filled = max((len(unpadded(row.cells)) for row in self.body if len(row.cells) == self.fields), default=0)

    def fits(self, names: int) -> bool:
        return not self.body or self.filled <= names <= self.fields

    def _find_header(self, lines: Sequence[str], rows: list[Row]) -> tuple[Row | None, int]:
        """The header, and the line from which all rows belong to the body."""
        above = list(takewhile(lambda row: not self._is_data(row), rows))
        if fitting := [row for row in above if self._is_header(row)]:
            header = max(fitting, key=lambda row: sum(map(bool, row.cells)))
            # VizieR puts units and a rule of dashes under the header.
            rules = [row for row in above if row.line > header.line and re.fullmatch("-{4,}", "".join(row.cells))]
            return header, (rules or [header])[0].line + 1
        data = rows[len(above)].line if len(above) < len(rows) else len(lines)
        # What precedes a comment is a title. After that, a row that might be data is never passed over.
        comment = next((line for line in range(data) if is_comment(lines[line])), -1)
        titles = [row for row in above if row.line < comment]
        titles += takewhile(lambda row: not self._might_be_data(row), above[len(titles) :])
        faulty = titles[-1] if titles and titles[-1].line > comment else None
        return faulty, titles[-1].line + 1 if titles else 0

    def _tally(self, row: Row) -> tuple[int, int]:
        """How many numbers and how many words the row has in the columns that usually hold numbers."""
        cells = [row.cells[at] for at in self._numeric if at < len(row.cells)]
        numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
        return len(numbers), sum(cell not in BLANKS and cell not in numbers for cell in cells)

    def _is_data(self, row: Row) -> bool:
        numbers, words = self._tally(row)
        whole = len(row.cells) == self.fields or all(NUMBER.fullmatch(cell) or cell in BLANKS for cell in row.cells)
        return numbers > words and (whole or 2 * numbers > len(self._numeric)) and not self._is_counting(row)

    def _might_be_data(self, row: Row) -> bool:
        numbers, words = self._tally(row)
        return not words and (numbers > 0 or len(row.cells) == self.fields)

    def _is_header(self, row: Row) -> bool:
        wide = len(unpadded(row.cells)) <= self.fields <= len(row.cells)
        worded = self._tally(row)[1] > 0 or not self._numeric or self._is_counting(row)
        return wide and worded and 2 * sum(map(bool, row.cells)) >= self.fields

    def _is_counting(self, row: Row) -> bool:
        """Whether it is the header that pandas writes for unnamed columns: 0, 1, 2, 3, ..."""
        return row.cells == [str(at) for at in range(max(self.fields, 4))]


def best_sample(lines: Sequence[str], name: str, delimiter: str | None) -> Sample:
    if delimiter is not None:
        character = _SPELLED.get(delimiter.lower(), delimiter)
        if len(character) != 1 or not character.isascii() or character in '"\r\n':
            raise PhotozError(f"catalog.delimiter={delimiter!r} for {name} must be one character, tab or whitespace.")
        return Sample(lines, character)
    text = "".join(islice((line for line in lines if not is_comment(line)), SAMPLE_ROWS)) or "".join(lines)
    samples = [Sample(lines, each) for each in DELIMITERS if each in text or each in (",", WHITESPACE)]
    most = max(sample.digits for sample in samples)

    def rank(sample: Sample) -> tuple[bool, ...]:
        agrees = sample.header is not None and sample.fits(len(unpadded(sample.header.cells)))
        return sample.fields > 1, sample.digits > 0, agrees, 4 * sample.digits >= 3 * most

    return max(samples, key=rank)


def unpadded(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def describe(delimiter: str) -> str:
    return {"\t": "tabs", WHITESPACE: "whitespace"}.get(delimiter, repr(delimiter))
