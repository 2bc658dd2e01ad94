"""Markdown tables, and their place in docs/benchmarks.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"


def markdown_table(rows: Sequence[Mapping[str, object]]) -> str:
    """One column for each key, in order of first appearance. Format numbers before passing them."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def splice(name: str, markdown: str, page: Path = PAGE) -> None:
    """Replace what lies between `<!-- NAME -->` and `<!-- /NAME -->`. A page without them gets them at its end."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    if start not in text and end not in text:
        text += f"\n{start}{end}\n"
    before, _, rest = text.partition(start)
    if end not in rest:
        raise SystemExit(f"{page} needs {start} followed by {end}. Restore the missing marker.")
    page.write_text(f"{before}{start}\n{markdown}\n{end}{rest.partition(end)[2]}", encoding="utf-8")
