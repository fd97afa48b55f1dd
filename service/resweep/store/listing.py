"""Read a page of candidates or trials, from only the few candidates that it can come from.

The sort keys only make a shortlist of ids. SQL then applies the whole query to those, so a page
is the same as without them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, Connection, Select, select

from resweep.results import ENDED
from resweep.store import sort_keys
from resweep.store.comparisons import COMPARISON
from resweep.store.filters import Fields, Query, field_name, parameter_paths, parse_condition
from resweep.store.paging import Ordering, Window, cursor_value, read_page
from resweep.store.records import AnyRow
from resweep.store.summary import SweepSummary
from resweep.store.tables import candidates, sweeps
from resweep_core.arrays import Floats, Integers

_LONGEST_SHORTLIST = 3000
_RARE_STATUS = 50_000


@dataclass(frozen=True)
class Listing:
    sweep: AnyRow
    candidate: Column[int]
    """The column of the listed table that holds a candidate's id."""
    fields: Fields
    query: Query
    rows: Select[*tuple[Any, ...]]
    """The rows that meet the query's `where`."""
    order: Ordering

    def read_page(
        self, connection: Connection, window: Window, parts: Sequence[ColumnElement[bool]]
    ) -> tuple[Sequence[AnyRow], str | None]:
        """Return what `paging.read_page` does. `parts` select the query's statuses."""
        if self.sweep.status == COMPARISON:
            return read_page(connection, self.rows, self._order_of_cells(), window, parts)
        # Expressions match no index, so the database cannot prefer one to looking up the ids.
        first, *others = self.order.keys
        order = Ordering([first + 0, *others], self.order.descending)
        status = self.candidate.table.c.status.concat("")
        rows = self.rows.where(status.in_(self.query.status)) if parts else self.rows
        for ids, is_complete in self._shortlists(connection, window):
            shortlisted = rows.where(self.candidate.in_(ids.tolist()))
            page, cursor = read_page(connection, shortlisted, order, window)
            if cursor or is_complete:
                return page, cursor
        return read_page(connection, self.rows, self.order, window, parts)

    def _order_of_cells(self) -> Ordering:
        """Ranks and ids hold only within a cell, so a comparison is listed by them cell by cell."""
        is_within = self.query.sort.removeprefix("-") in ("rank", "id", "candidate")
        keys, cell = self.order.keys, sweeps.c.cell
        return Ordering([cell, *keys] if is_within else [*keys, cell], self.order.descending)

    def _shortlists(
        self, connection: Connection, window: Window
    ) -> Iterator[tuple[Integers, bool]]:
        """Yield the first matching ids, then more of them, each time with whether that is all."""
        sweep, summary = self.sweep, SweepSummary.model_validate(self.sweep.summary)
        paths, sort = parameter_paths(summary), self.query.sort.removeprefix("-")
        is_by_rank = sort == "rank" and self.candidate.table is candidates
        sort = "" if is_by_rank else field_name(self.fields, sort, "sort")
        conditions = [parse_condition(self.fields, text) for text in self.query.where]
        conditions = [each for each in conditions if each.name in paths]
        if not conditions and sort not in paths:
            return
        count = sort_keys.count_candidates(connection, sweep.id)
        start = cursor_value(window.cursor, self.order, self.candidate) if window.cursor else None
        if start is not None and not 0 <= start < count:
            return

        def keys_of(path: str) -> Floats:
            return sort_keys.parameter_keys(connection, sweep.id, count, path, summary.axes[path])

        matches = self._may_have_status(connection, count)
        for name, compare, value in conditions:
            keys = keys_of(paths[name])
            [bound] = sort_keys.as_keys(summary.axes[paths[name]], [value])
            matches &= compare(keys, bound) & ~np.isnan(keys)
        if sort in paths:
            keys = keys_of(paths[sort])
        elif sort == self.candidate.name:
            keys = np.zeros(count)
        elif is_by_rank and sweep.status in ENDED:
            keys = sort_keys.rank_keys(connection, sweep.id, count)
        else:
            if np.count_nonzero(matches) <= _LONGEST_SHORTLIST:
                yield np.flatnonzero(matches), True
            return
        for size in (window.limit + 2, _LONGEST_SHORTLIST):
            ids = _first(keys, matches, self.order.descending, start, size)
            yield ids, len(ids) < size

    def _may_have_status(self, connection: Connection, count: int) -> NDArray[np.bool_]:
        """Look up a rare status. A common one fills a page from a shortlist anyway."""
        statuses, counts = self.query.status, self.sweep.candidate_counts
        is_rare = sum(counts.get(status, 0) for status in statuses) <= _RARE_STATUS
        if not (statuses and is_rare and self.candidate.table is candidates):
            return np.ones(count, bool)
        chosen = (candidates.c.sweep_id == self.sweep.id) & candidates.c.status.in_(statuses)
        found = np.zeros(count, bool)
        found[list(connection.scalars(select(candidates.c.id).where(chosen)).all())] = True
        return found


def _first(
    keys: Floats, matches: NDArray[np.bool_], descending: bool, start: int | None, size: int
) -> Integers:
    """Return the first `size` matches from `start` on, by key and then id, with NaN last."""
    if descending:
        last = len(keys) - 1
        mirrored = None if start is None else last - start
        return last - _first(-keys[::-1], matches[::-1], False, mirrored, size)
    keys = np.fmin(keys, np.inf)
    if start is not None:
        before, after = keys[:start] > keys[start], keys[start:] >= keys[start]
        matches = matches & np.concatenate([before, after])
    if len(found := keys[matches]) <= size:
        return np.flatnonzero(matches)
    found.partition(size - 1)
    below = np.flatnonzero(matches & (keys < found[size - 1]))
    tied = np.flatnonzero(matches & (keys == found[size - 1]))
    return np.concatenate([below, tied[: size - len(below)]])
