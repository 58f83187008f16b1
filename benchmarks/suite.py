"""The interface of a benchmark suite.

A suite is a generator function. It yields a table's column headings, and then its rows. Its
docstring is printed as the table's caption.
"""

from collections.abc import Callable, Iterator

type MapResolver = Callable[[str], str]  # converts a MovingAI map's name to a world source
type Table = Iterator[tuple[str, ...]]
type Suite = Callable[[MapResolver], Table]
