"""Reading a table as a spreadsheet saves it: CSV with any usual separator, or a workbook."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from bs4 import UnicodeDammit

from shiftshot.common.errors import InputError

SEPARATORS = ",;\t|"
# What is left of binary data, or of text in another encoding, in each that Excel writes.
NOT_TEXT = {
    **dict.fromkeys(("utf-8", "utf-16le", "utf-16be"), "[\0\ufffd]"),
    "cp1252": "\0|[^\0-\x7f]{3}|Ã[^\0-\x7f]",
}
LARGEST_BYTES = 1 << 26
Row = tuple[int, list[str]]  # A line's number, and its cells.
Reading = Callable[[], Iterator[Row]]


def readings(file: Path) -> list[Reading]:
    """Each way to read the rows. The caller knows its columns, and so which one is right."""
    _check_size(file, file.stat().st_size)
    if file.suffix.lower() == ".xlsx":
        return [_workbook(file).__iter__]
    read = UnicodeDammit(file.read_bytes() or b"\n", user_encodings=["utf-8", "cp1252"])
    text, not_text = read.unicode_markup or "", NOT_TEXT.get(read.original_encoding or "utf-8")
    if not_text is None or re.search(not_text, text):
        raise InputError(f"{file}: not text in a known encoding; save it as CSV UTF-8")
    return [partial(_rows, file, text, separator) for separator in SEPARATORS]


def _check_size(file: Path, size: int) -> None:
    if size > LARGEST_BYTES:
        raise InputError(f"{file}: larger than the limit of {LARGEST_BYTES >> 20} MB")


def _rows(file: Path, text: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            if any(row):
                yield line, [cell.strip(" \t\xa0") for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: a quotation mark is never closed") from error


def _workbook(file: Path) -> list[Row]:
    import pandas as pd

    try:
        with ZipFile(file) as packed:
            _check_size(file, sum(part.file_size for part in packed.infolist()))
        sheet = pd.read_excel(file, header=None, dtype=str, na_filter=False, engine="openpyxl")
    except (BadZipFile, KeyError, SyntaxError, OSError) as error:
        raise InputError(f"{file}: not an Excel workbook ({error})") from error
    rows = enumerate(sheet.fillna("#N/A").to_numpy().tolist(), 1)
    return [(line, [cell.strip() for cell in row]) for line, row in rows if any(row)]
