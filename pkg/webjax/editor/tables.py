"""CSV files, as spreadsheets save them, as numpy columns."""

import codecs
import contextlib
import csv
import io
import os
import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

_Row = tuple[int, list[str]]
"""A line number and the cells."""

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
_SPELLING = str.maketrans({"\u2212": "-", **dict.fromkeys("$€£¥")})
_GROUPING = r"[ '\u00a0\u2019\u202f]"
_NUMBER = {
    point: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}(([{other}]|{_GROUPING})\d{{3}})+)([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?"
        r"|[-+]?inf(inity)?",
        re.ASCII,
    )
    for point, other in (".,", ",.")
}


def _number(cell: str, point: str) -> int | float | None:
    """The value of a cell, if it is a number with this decimal mark."""
    text = cell.lower().translate(_SPELLING).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    elif text.endswith("-"):
        text = "-" + text[:-1]
    percent, text = text.endswith("%"), text.removesuffix("%").strip()
    if not _NUMBER[point].fullmatch(text):
        return None
    text = re.sub(rf"[^-+\w{point}]", "", text).replace(",", ".")
    if percent:
        return float(text) / 100
    return int(text) if text.lstrip("-+").isdigit() and len(text) < 19 else float(text)


def _is_number(cell: str) -> bool:
    return _number(cell, ".") is not None or _number(cell, ",") is not None


def _text(path: Path, encoding: str | None) -> str:
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path.name} is a workbook, not a CSV file. Save it as CSV from the spreadsheet.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode(encoding or ("utf-16" if wide else "utf-8"))
    except UnicodeDecodeError:
        if encoding or wide:
            raise
        warnings.warn(f"{path.name} is not UTF-8, so it was read as cp1252. Pass encoding= for another.", stacklevel=3)
        text = data.decode("cp1252")
    if "\0" in text:
        raise ValueError(f"{path.name} holds zero bytes. If it is text, pass its encoding=, such as 'utf-16-le'.")
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def _rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row[1])]


def _delimiter(text: str) -> str:
    """The one that splits most rows alike. Commas come last, since numbers hold them too."""

    def agreement(delimiter: str) -> int:
        widths = [len(cells) for _, cells in _rows(text[:50_000], delimiter)[:50]]
        width, count = Counter(widths).most_common(1)[0] if widths else (0, 0)
        return count if width > 1 else 0

    best = max("\t;|,", key=agreement)
    if best == ",":
        first, *rest = [cells for _, cells in _rows(text[:50_000], ";")[:50]] or [[]]
        if rest and "," not in first[0] and all(len(cells) == 1 and _is_number(cells[0]) for cells in rest):
            return ";"  # A name above numbers with decimal commas is one column.
    return best


def _trimmed(rows: list[_Row], name: str) -> list[_Row]:
    """Drops titles above the table, comments and empty columns."""
    rows = [row for row in rows if not row[1][0].startswith("# ")]
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = Counter(filled).most_common(1)[0][0] if rows else 0
    for position, count in enumerate(filled):
        # A header may leave the corner cell empty.
        if count >= min(usual, max(usual - 1, 2)) or any(map(_is_number, rows[position][1][:1])):
            rows = rows[position:]
            break
    if not rows:
        raise ValueError(f"{name} has no rows.")
    width = len(rows[0][1])
    for line, cells in rows:
        if any(cells[width:]):
            raise ValueError(f"{name}, line {line}: {len(cells)} cells, but the first row has {width}.")
        cells += [""] * (width - len(cells))
    used = [i for i in range(width) if any(cells[i] for _, cells in rows)]
    return [(line, [cells[i] for i in used]) for line, cells in rows]


def _decimal_mark(rows: list[_Row], delimiter: str, name: str) -> str:
    votes: Counter[str] = Counter()
    unsure = None
    for line, cells in rows[:2000]:
        for cell in cells:
            if "," in cell or "." in cell:
                marks = [point for point in ".," if _number(cell, point) is not None]
                if len(marks) == 1:
                    votes.update(marks)
                elif marks and ("," in cell or delimiter == ";"):
                    unsure = unsure or (line, cell)
    if unsure and not votes:
        raise ValueError(f"{name}, line {unsure[0]}: {unsure[1]!r} can be read two ways. Pass decimal='.' or ','.")
    return votes.most_common(1)[0][0] if votes else "."


def _column(title: str, cells: list[str], lines: list[int], point: str, name: str) -> np.ndarray:
    for kind in (int, float) if point == "." and "_" not in "".join(cells) else ():
        with contextlib.suppress(ValueError, OverflowError):  # Plain numbers are much quicker this way.
            return np.array(list(map(kind, cells)), np.int64 if kind is int else np.float64)
    if {cell.lower() for cell in cells} <= {"true", "false"}:
        return np.array([cell.lower() == "true" for cell in cells], bool)
    values = [np.nan if cell.lower() in _MISSING else _number(cell, point) for cell in cells]
    if None not in values:
        return np.array(values, np.int64 if all(type(value) is int for value in values) else np.float64)
    if 2 * values.count(None) < len(values) - sum(value is np.nan for value in values):
        row = values.index(None)
        message = f"{name}, line {lines[row]}: {cells[row]!r} is not a number, so column {title!r} was read as text."
        warnings.warn(message, stacklevel=3)
    return np.array(cells)


def read_csv(
    path: str | os.PathLike[str],
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> dict[str, np.ndarray]:
    """The columns of a CSV file by name. Options left as None are worked out from the file.

    A column of numbers has NaN where a value is missing. Any other column holds text, or booleans.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"read_csv: decimal is '.' or ',', got {decimal!r}.")
    name, text = Path(path).name, _text(Path(path), encoding)
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text):
        delimiter, text = delimiter or declared[1], text[declared.end() :]
    try:
        delimiter = delimiter or _delimiter(text)
        rows = _trimmed(_rows(text, delimiter), name)
    except csv.Error as error:
        raise ValueError(f"{name} is not a CSV file: {error}.") from None
    first = rows[0][1]
    if header is None:
        below = [cells for _, cells in rows[1:20]]
        numeric = [i for i in range(len(first)) if any(_is_number(cells[i]) for cells in below or [first])]
        header = not numeric or any(first[i].lower() not in _MISSING and not _is_number(first[i]) for i in numeric)
    rows = rows[1:] if header else rows
    if rows and any(any(map(_is_number, cells)) for _, cells in rows[:20]):
        if not any(map(_is_number, rows[0][1])):
            warnings.warn(f"{name}, line {rows[0][0]} has no number. If it holds units, delete it.", stacklevel=2)
        if rows[-1][1][0].lower().rstrip(":") in ("total", "totals", "sum", "grand total"):
            warnings.warn(f"{name}, line {rows[-1][0]} looks like a total, and was read as a row.", stacklevel=2)
    point, lines = decimal or _decimal_mark(rows, delimiter, name), [line for line, _ in rows]
    columns: dict[str, np.ndarray] = {}
    for i, title in enumerate(first):
        title = title if header and title else f"column_{i + 1}"
        while title in columns:
            title += f"_{i + 1}"
        columns[title] = _column(title, [cells[i] for _, cells in rows], lines, point, name)
    return columns


__all__ = ["read_csv"]
