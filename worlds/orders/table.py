"""A CSV file as columns of strings, which collects row errors so that all are reported at once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from worlds.errors import AmbiguousValueError, UserError, quote_value

MAX_ROW_ERRORS = 10_000  # validation stops after this many
MAX_DETAILED_ROWS = 200  # further invalid rows are listed by line number only
MAX_LISTED_HEADINGS = 30


@dataclass
class CsvTable:
    """The recognized columns of a CSV file.

    A heading is the text in the file's header row. A column name is zorbi's name for that column,
    such as `pickup_x`.
    """

    path: Path
    headings: list[str]
    unused_headings: list[str]  # those that match no column name
    columns: dict[str, list[str]]  # by column name
    line_numbers: list[int] = field(default_factory=list)  # the first line of each row
    errors_by_line: dict[int, list[str]] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)  # about the entire file; shown after the errors
    remaining_error_capacity: int = MAX_ROW_ERRORS

    def validate_required_columns(self, *column_names: str) -> None:
        """Raise UserError if any of `column_names` is missing."""
        if missing := [name for name in column_names if name not in self.columns]:
            raise UserError(
                f"{self.path}: there is no column for {', '.join(missing)}. "
                f"The headings are {format_headings(self.headings)}.\n"
                "Rename the headings, or map them in [order_format], as in "
                f'columns = {{ {missing[0]} = "Your heading" }}.'
            )

    def add_row_error(self, row: int, message: str) -> None:
        self.add_line_error(self.line_numbers[row], message)

    def add_line_error(self, line_number: int, message: str) -> None:
        if self.remaining_error_capacity:
            self.errors_by_line.setdefault(line_number, []).append(message)
            self.remaining_error_capacity -= 1

    def parse_column[Raw: Hashable, Parsed](
        self, column_name: str, values: Sequence[Raw | None], parse_value: Callable[[Raw], Parsed]
    ) -> list[Parsed | None]:
        """Call `parse_value` once per distinct value, and return the result for each row.

        The result is None where the value is None or invalid. An invalid value adds a row error.
        """
        results: dict[Raw | None, Parsed] = {}
        errors: dict[Raw | None, str] = {}
        has_reported_ambiguity = False
        for value in dict.fromkeys(values):
            if len(errors) >= self.remaining_error_capacity:
                break
            try:
                if value is not None:
                    results[value] = parse_value(value)
            except AmbiguousValueError as error:
                if not has_reported_ambiguity:  # one setting resolves all rows, so report only one
                    self.add_row_error(values.index(value), f"{column_name} {error}")
                has_reported_ambiguity = True
            except UserError as error:
                errors[value] = f"{column_name} {error}"
        if errors:
            for row, value in enumerate(values):
                if value in errors:
                    self.add_row_error(row, errors[value])
        return list(map(results.get, values))

    def validate_unique_keys(self, column_name: str, keys: Sequence[str]) -> None:
        """Add an error to each row whose key is blank or duplicates that of a previous row."""
        if len(set(keys) - {""}) == len(keys):
            return
        first_rows: dict[str, int] = {}
        for row, key in enumerate(keys):
            if not key:
                self.add_row_error(row, f"{column_name} is blank.")
            elif (first_row := first_rows.setdefault(key, row)) != row:
                first_line = self.line_numbers[first_row]
                message = f"{column_name} {quote_value(key)} duplicates line {first_line}."
                self.add_row_error(row, message)

    def format_errors(self) -> str:
        """Return a multi-line report of the row errors, in line order."""
        line_numbers = sorted(self.errors_by_line)
        qualifier = "" if self.remaining_error_capacity else "at least "
        noun = "row" if len(line_numbers) == 1 else "rows"
        report = [f"{self.path}: {qualifier}{len(line_numbers):,} invalid {noun}."]
        for line_number in line_numbers[:MAX_DETAILED_ROWS]:
            report.append(f"  line {line_number}: {' '.join(self.errors_by_line[line_number])}")
        if remaining := line_numbers[MAX_DETAILED_ROWS:]:
            report.append(f"  and lines {', '.join(_format_ranges(remaining))}.")
        return "\n".join(report + self.hints)


def format_headings(headings: list[str]) -> str:
    return ", ".join(map(quote_value, headings[:MAX_LISTED_HEADINGS]))


def _format_ranges(numbers: list[int]) -> Iterator[str]:
    """Yield the consecutive ranges in sorted `numbers`: "1-3" and "7" for [1, 2, 3, 7]."""
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        yield f"{first}-{rest[-1]}" if rest else str(first)
