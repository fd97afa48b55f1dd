import pytest
from sqlalchemy import event

from resweep.store.database import Database, open_database
from tests.api.stored import SPEC, api_for

YAML = {"Content-Type": "application/yaml"}


def test_a_token_guards_all_data(sqlite):
    api = api_for(sqlite, token="secret")
    paths = api.get("/openapi.json").json()["paths"]
    for path in paths.keys() - {"/healthz"}:
        for method in paths[path]:
            assert api.request(method, path).status_code == 401, path
    assert api.get("/healthz").status_code == 200
    for given, status in [("Bearer secret", 200), ("Bearer secre", 401), (b"Bearer \xff", 401)]:
        assert api.get("/v1/sweeps", headers={"Authorization": given}).status_code == status
    wrong = api.get("/v1/sweeps", headers={"Authorization": "Bearer old"})
    assert "not this server's token" in wrong.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8642"}, 201),
        ({"Host": "[::1]:8642"}, 201),
        ({"Origin": "http://localhost"}, 201),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_a_page_on_another_site_cannot_drive_a_local_server(sqlite, headers, status):
    assert api_for(sqlite).post("/v1/sweeps", json=SPEC, headers=headers).status_code == status


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(sqlite):
    for content in (b" " * (2**20 + 1), iter([b" " * 2**19] * 3)):
        answer = api_for(sqlite).post("/v1/sweeps", content=content)
        assert (answer.status_code, "1 MiB" in answer.json()["detail"]) == (413, True)


def _doubling(level):
    lines = [level.format(n=n, previous=f"*a{n - 1}") for n in range(1, 25)]
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.mark.parametrize(
    ("content", "headers", "cause"),
    [
        ("[" * 100_000, {}, "recursion limit"),
        ("[" * 100_000, YAML, "nested more than|nesting depth"),
        ("&a [*a]", YAML, "nested more than"),
        (_doubling("a{n}: &a{n} [{previous}, {previous}]"), YAML, "aliases"),
        (_doubling("a{n}: &a{n} {{<<: [{previous}, {previous}]}}"), YAML, "aliases|nested"),
        ("!!python/object/apply:os.getcwd []", YAML, "not valid YAML"),
        ("seed: 1\nseed: 2", YAML, "line 2"),
        ("seed: !!int x", YAML, "not valid YAML"),
        ('"\\ud800": 1', YAML, "invalid Unicode"),
        (b"\xff\xfe\x00", YAML, "not valid YAML"),
        ('{"name": "\\u0000"}', {}, "NUL"),
        ("", {}, "not valid JSON"),
    ],
    ids=range(12),
)
def test_a_malformed_document_is_refused_with_its_cause(sqlite, content, headers, cause):
    answer = api_for(sqlite).post("/v1/sweeps", content=content, headers=headers)
    assert answer.status_code == 422
    assert any(each in answer.json()["detail"] for each in cause.split("|"))


def test_a_full_disk_is_named_and_does_no_damage(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/resweep.db")
    api, pages = api_for(database), 1

    @event.listens_for(database.engine, "checkout")
    def limit_size(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    content = "\n".join(str(row % 97) for row in range(10_000))
    answer = api.post("/v1/datasets", content=content)
    assert (answer.status_code, "disk is full" in answer.json()["detail"]) == (507, True)
    assert api.get("/v1/sweeps").status_code == 200
    pages = 10**6
    assert api.post("/v1/datasets", content=content).json()["rows"] == 10_000


def test_a_database_that_is_down_is_named_and_the_api_lives_on(tmp_path):
    pytest.importorskip("psycopg")
    api = api_for(Database(f"postgresql:///resweep?host={tmp_path}"))
    answer = api.post("/v1/sweeps", json=SPEC)
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "2")
    assert "database is unavailable" in answer.json()["detail"]
    assert api.get("/healthz").status_code == 200
    assert "resweep_database_up 0" in api.get("/metrics").text
