"""Reading a CSV file as a spreadsheet saves it, whichever separator that uses."""

import csv
import io
from pathlib import Path

from shiftshot.common.errors import InputError

SEPARATORS = ",;\t|"
Row = tuple[int, list[str]]  # A line's number, and its cells.


def candidate_tables(file: Path) -> list[list[Row]]:
    """The rows under each separator. The caller knows its columns, and so which one is right."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        return [_rows(text, separator) for separator in SEPARATORS]
    except UnicodeError as error:
        raise InputError(f"{file}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{file}: not a CSV table ({error})") from error


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(row)]
