"""Prints Markdown tables a row at a time. The first column is text, and the others are numbers."""

from collections.abc import Iterable, Sequence


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(columns: Sequence[str]) -> None:
    print_row(columns)
    print("|---|" + "--:|" * (len(columns) - 1))
