import pytest

from resweep.store.candidates import Query, list_candidates
from resweep.store.paging import Window
from tests.api.stored import stored_sweep


@pytest.mark.parametrize(
    ("sort", "ids"), [("rank", [3, 0, 4, 2]), ("-rank", [2, 4, 0, 3]), ("id", [0, 2, 3, 4])]
)
def test_pages_of_several_statuses_are_merged_in_order(database, sort, ids):
    sweep = stored_sweep(database)
    query, found, cursor = Query(sort, ["diverged", "completed", "failed", "completed"]), [], None
    for _ in ids:
        page = list_candidates(database, sweep, query, Window(1, cursor))
        found, cursor = [*found, page.items[0].id], page.next
    assert (found, cursor) == (ids, None)
