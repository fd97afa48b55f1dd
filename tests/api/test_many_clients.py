from concurrent.futures import ThreadPoolExecutor

import pytest

from resweep import Client
from tests.api.stored import SPEC


@pytest.mark.parametrize("running", ["service", "postgresql_service"])
def test_fifty_clients_submit_and_query_while_their_sweeps_run(request, running):
    url = request.getfixturevalue(running).url

    def use(seed):
        with Client(url, retries=0) as client:
            sweep = client.submit({**SPEC, "seed": seed, "confirm": None})
            client.best(sweep)
            list(client.trials(sweep))
            client.cluster()
            client.wait(sweep, progress=False)
            report = client.report(sweep)
            client.delete(sweep)
            return report.sweep.status, len(report.candidates)

    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(use, range(50))) == [("succeeded", 4)] * 50
