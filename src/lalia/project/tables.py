"""Reads a table as spreadsheets save it: with any separator, and perhaps a title above."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

_HEADER_WITHIN = 30  # lines


@dataclass
class Table:
    text: str
    header_line: int
    delimiter: str
    names: list[str]  # of the columns, in lower case

    def rows(self, report: Callable[[int, str, str], None]) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line, and a cell for each name. `report` gets the line, cause and fix
        of a row that is left out."""
        below = islice(io.StringIO(self.text, newline=""), self.header_line, None)
        reader = csv.reader(below, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line, width = self.header_line + 1, len(self.names)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row] + [""] * (width - len(row))
                if any(cells[width:]):
                    fix = f"Put text that holds {self.delimiter!r} in quotes, or name the column."
                    report(line, "This row has more cells than the header.", fix)
                elif _names(row) != self.names:  # joined exports repeat the header
                    yield line, cells[:width]
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            report(line, f"This is not valid CSV: {error}.", "Check this row's quotes.")


def find_table(text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _HEADER_WITHIN), 1):
        for delimiter in ",;\t|":
            [row] = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            if is_header(names := _names(row)):
                return Table(text, number, delimiter, names)
    return None


def _names(row: list[str]) -> list[str]:
    names = [cell.strip().lstrip("\ufeff").strip('"').casefold() for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
