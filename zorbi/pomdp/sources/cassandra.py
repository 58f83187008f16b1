"""Reading Cassandra's .pomdp format. A file with no `observations` is an MDP."""

import math
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import (
    MAX_NAMES,
    MAX_REWARD,
    MAX_ROWS,
    ROW_TOLERANCE,
    Model,
    Outcomes,
    build_identity_sensor,
    build_numeric_names,
    normalize_rows,
)
from zorbi.pomdp.sources.tokens import (
    NameIndex,
    TokenStream,
    is_count,
    is_number,
    quote_token,
    read_bounded_text,
)
from zorbi.pomdp.sources.wildcard_table import WILDCARD, WildcardTable

MAX_BYTES = 2**26
_NAME_LIST_KEYWORDS = ("states", "actions", "observations")
_PREAMBLE_KEYWORDS = ("discount", "values", *_NAME_LIST_KEYWORDS)
_KEYWORDS = (*_PREAMBLE_KEYWORDS, "start", "t", "o", "r")


def read_pomdp(path: Path) -> Model:
    return _CassandraParser(TokenStream(path, read_bounded_text(path, MAX_BYTES))).parse_model()


class _CassandraParser:
    """A recursive-descent parser. The constructor reads the preamble and the start belief."""

    def __init__(self, tokens: TokenStream) -> None:
        self.tokens = tokens
        self.source = str(tokens.path)
        self.discount = math.nan
        self.is_cost = False
        self.name_lists: dict[str, NameIndex] = {}
        self._read_preamble()
        self.states, self.actions = states, actions = (
            self.name_lists["states"],
            self.name_lists["actions"],
        )
        validate_size(len(states) * len(actions), MAX_ROWS, "states × actions", self.source)
        self.is_observed = "observations" not in self.name_lists
        self.observations = self.name_lists.get("observations", states)
        self.axes = {"T": [actions, states, states], "R": [actions, states, states]}
        if not self.is_observed:
            self.axes["O"] = [actions, states, self.observations]
            self.axes["R"].append(self.observations)
        self.tables = {
            table_name: WildcardTable(tuple(map(len, axes)), f"{self.source}, table {table_name}")
            for table_name, axes in self.axes.items()
        }
        self.start = self._read_start()
        self.start_states = np.flatnonzero(self.start)

    def parse_model(self) -> Model:
        while self.tokens.peek_token():
            self._read_entry()
        transition = self._build_probabilities("T")
        sizes = len(self.states), len(self.actions)
        sensor = (
            build_identity_sensor(*sizes) if self.is_observed else self._build_probabilities("O")
        )
        outcomes = Outcomes.from_tables(transition, sensor, self.source)
        rewards, _ = self.tables["R"].look_up_values(
            outcomes.compute_coordinates()[: len(self.axes["R"])]
        )
        return Model(
            self.source,
            self.states.names,
            self.actions.names,
            self.observations.names,
            transition,
            sensor,
            outcomes,
            0 - rewards if self.is_cost else rewards,
            self.start,
            self.discount,
            self.is_observed,
            self.is_cost,
        )

    def _read_preamble(self) -> None:
        tokens = self.tokens
        parsed_keywords = set()
        while (keyword := tokens.peek_token().lower()) in _PREAMBLE_KEYWORDS:
            tokens.take_token()
            self._expect_colon(keyword)
            if keyword in parsed_keywords:
                raise tokens.build_error(f"`{keyword}` is given twice.")
            parsed_keywords.add(keyword)
            if keyword == "discount":
                self.discount = tokens.take_number("a discount", 0, 1)
            elif keyword in _NAME_LIST_KEYWORDS:
                self.name_lists[keyword] = self._read_names(keyword)
            elif (value_type := tokens.take_token()).lower() in ("reward", "cost"):
                self.is_cost = value_type.lower() == "cost"
            else:
                raise tokens.build_error(
                    f"`values` must be `reward` or `cost`, not {quote_token(value_type)}."
                )
        for keyword in ("discount", "states", "actions"):
            if keyword not in parsed_keywords:
                raise tokens.build_error(
                    f"expected `{keyword}:` before {quote_token(tokens.take_token())}."
                )

    def _read_names(self, keyword: str) -> NameIndex:
        tokens = self.tokens
        if is_count(tokens.peek_token()):
            count = int(tokens.take_token())
            validate_size(count, MAX_NAMES, keyword, f"{self.source}, line {tokens.line}")
            names = dict.fromkeys(build_numeric_names(count))
        else:
            names = {}
        while tokens.peek_token() and not self._is_at_keyword():
            name = tokens.take_token()
            if is_number(name) or name in ":*" or "0" in names or tokens.peek_token() == ":":
                raise tokens.build_error(
                    f"`{keyword}` takes a count or names, not {quote_token(name)}."
                )
            if name in names:
                raise tokens.build_error(f"{quote_token(name)} is listed twice in `{keyword}`.")
            names[name] = None
            validate_size(len(names), MAX_NAMES, keyword, f"{self.source}, line {tokens.line}")
        if not names:
            raise tokens.build_error(f"`{keyword}` must have at least one entry.")
        return NameIndex(keyword[:-1], tuple(names))

    def _read_start(self) -> np.ndarray:
        tokens = self.tokens
        state_count = len(self.states)
        if not tokens.accept_keyword("start"):
            return np.full(state_count, 1 / state_count)
        is_exclusion = tokens.accept_keyword("exclude")
        has_state_list = is_exclusion or tokens.accept_keyword("include")
        self._expect_colon("start")
        is_state = self.states.find_index(tokens.peek_token()) is not None and not is_number(
            tokens.peek_token(1)
        )
        if not (has_state_list or is_state) and is_number(tokens.peek_token()):
            start = np.array(
                [tokens.take_number("a start probability", 0, 1) for _ in range(state_count)]
            )
            if abs(start.sum() - 1) > ROW_TOLERANCE:
                raise tokens.build_error(
                    f"the start probabilities sum to {start.sum():.6g}, not 1."
                )
            return normalize_rows(csr_array(start[None])).toarray()[0]
        is_start = np.full(
            state_count, not (has_state_list or is_state) and tokens.accept_keyword("uniform")
        )
        while tokens.peek_token() and not self._is_at_keyword():
            is_start[self._read_index(self.states, allows_wildcard=False)] = True
        if not (is_start := is_start ^ is_exclusion).any():
            raise tokens.build_error("`start` selects no state.")
        return is_start / is_start.sum()

    def _read_entry(self) -> None:
        """Read one `T:`, `O:` or `R:` entry."""
        tokens = self.tokens
        table_name = (token := tokens.take_token()).upper()
        if table_name not in self.axes:
            hint = {
                "O": " An `O:` entry needs `observations:` at the top.",
                **{
                    keyword.upper(): " It belongs at the top."
                    for keyword in (*_PREAMBLE_KEYWORDS, "start")
                },
            }.get(
                table_name, " The entry before it has too many numbers." if is_number(token) else ""
            )
            raise tokens.build_error(
                f"expected `T:`, `O:` or `R:`, but found {quote_token(token)}.{hint}"
            )
        self._expect_colon(table_name)
        axes = self.axes[table_name]
        wildcard_table = self.tables[table_name]
        index = [self._read_index(axes[0])]
        while len(index) < len(axes) and tokens.accept_keyword(":"):
            index.append(self._read_index(axes[len(index)]))
        if not (open_axes := wildcard_table.shape[len(index) :]):
            wildcard_table.add_rule(index, self._read_value(table_name), tokens.line)
        elif len(open_axes) > 2:
            raise tokens.build_error(
                "`R:` needs an action and a state, as in `R: * : * : * : * 1`."
            )
        else:
            self._read_block(table_name, index, open_axes)

    def _read_block(self, table_name: str, index: list[int], shape: tuple[int, ...]) -> None:
        """Read a row or a matrix of `shape`, or `uniform`, `identity` or `reset`."""
        tokens = self.tokens
        wildcard_table = self.tables[table_name]
        wildcard_index = [*index, *[WILDCARD] * len(shape)]
        if table_name != "R" and tokens.accept_keyword("uniform"):
            wildcard_table.add_rule(wildcard_index, 1 / shape[-1], tokens.line)
            return
        wildcard_table.add_rule(wildcard_index, 0, tokens.line)
        if table_name != "R" and shape == (shape[0],) * 2 and tokens.accept_keyword("identity"):
            diagonal_indices = np.arange(shape[0])
            wildcard_table.add_rules(
                [*index, diagonal_indices, diagonal_indices],
                np.ones(len(diagonal_indices)),
                tokens.line,
            )
        elif table_name == "T" and tokens.accept_keyword("reset"):
            wildcard_table.add_rules(
                [*wildcard_index[:2], self.start_states], self.start[self.start_states], tokens.line
            )
        else:
            for flat_index in range(math.prod(shape)):
                if value := self._read_value(table_name):
                    block_index = divmod(flat_index, shape[-1])[-len(shape) :]
                    wildcard_table.add_rule([*index, *block_index], value, tokens.line)

    def _build_probabilities(self, table_name: str) -> csr_array:
        """Return table T or O with normalized rows. A row that does not sum to 1 is an error."""
        wildcard_table = self.tables[table_name]
        state_count = len(self.states)
        action, state, column = indices = wildcard_table.compute_support()
        values, lines = wildcard_table.look_up_values(indices)
        row = action * state_count + state
        probabilities = csr_array(
            (values, (row, column)), (len(self.actions) * state_count, wildcard_table.shape[2])
        )
        totals = probabilities.sum(axis=1)
        for invalid_row in np.flatnonzero(abs(totals - 1) > ROW_TOLERANCE)[:1]:
            names = (
                self.actions.names[invalid_row // state_count],
                self.states.names[invalid_row % state_count],
            )
            subject = (
                f"{table_name} for action {quote_token(names[0])} and state {quote_token(names[1])}"
            )
            if not (line := lines[row == invalid_row].max(initial=0)):
                raise self.tokens.build_error(f"the file ends with no probabilities in {subject}.")
            raise self.tokens.build_error(
                f"{subject} sums to {totals[invalid_row]:.6g}, not 1.", line
            )
        probabilities.eliminate_zeros()
        return normalize_rows(probabilities)

    def _read_value(self, table_name: str) -> float:
        if table_name == "R":
            return self.tokens.take_number("a reward", -MAX_REWARD, MAX_REWARD)
        return self.tokens.take_number("a probability", 0, 1 + ROW_TOLERANCE)

    def _read_index(self, names: NameIndex, allows_wildcard: bool = True) -> int:
        if (token := self.tokens.take_token()) == "*" and allows_wildcard:
            return WILDCARD
        if (index := names.find_index(token)) is None:
            raise self.tokens.build_error(names.describe_unknown_name(token))
        return index

    def _expect_colon(self, keyword: str) -> None:
        if (token := self.tokens.take_token()) != ":":
            raise self.tokens.build_error(
                f"expected a colon after `{keyword}`, but found {quote_token(token)}."
            )

    def _is_at_keyword(self) -> bool:
        token = self.tokens.peek_token().lower()
        next_token = self.tokens.peek_token(1).lower()
        if token == "start" and next_token in ("include", "exclude"):
            return self.tokens.peek_token(2) == ":"
        return token in _KEYWORDS and next_token == ":"
