"""Listing and deleting uploads."""

import pytest
from sqlalchemy import select, update

from resweep.store.tables import dataset_contents


def upload(api, first, **params):
    content = "y\n" + "\n".join(str(first + step % 7) for step in range(400))
    return api.post("/v1/datasets", content=content, params=params).json()["id"]


def test_uploads_are_listed_newest_first_in_pages(api):
    ids = [upload(api, first, name=f"{first}.csv") for first in range(3)]
    assert upload(api, 0, name="again.csv") == ids[0]
    page = api.get("/v1/datasets", params={"limit": 2}).json()
    rest = api.get("/v1/datasets", params={"cursor": page["next"]}).json()
    found = page["items"] + rest["items"]
    assert [each["id"] for each in found] == ids[::-1]
    assert [each["name"] for each in found] == ["2.csv", "1.csv", "0.csv"]
    assert all(each["rows"] == 400 and each["size_bytes"] > 400 * 8 for each in found)


@pytest.mark.parametrize("is_an_axis", [False, True])
def test_an_upload_is_deleted_only_after_the_sweeps_that_use_it(api, is_an_axis):
    first, second, unused = (upload(api, first) for first in range(3))
    spec = {"name": unused, "experiment": {"kind": "forecast", "data": {"dataset": first}}}
    spec["space"] = {"data.dataset": {"values": [first, second]}} if is_an_axis else "auto"
    sweep = api.post("/v1/sweeps", json=spec).json()["id"]
    api.post(f"/v1/sweeps/{sweep}/cancel")
    used = second if is_an_axis else first

    users = {each["id"]: each["sweeps"] for each in api.get("/v1/datasets").json()["items"]}
    assert (users[used], users[unused]) == ([sweep], [])
    refusal = api.delete(f"/v1/datasets/{used}")
    assert refusal.status_code == 409
    assert sweep in refusal.json()["detail"]
    assert api.delete(f"/v1/datasets/{unused}").status_code == 204

    api.delete(f"/v1/sweeps/{sweep}")
    assert api.delete(f"/v1/datasets/{used}").status_code == 204
    assert api.delete(f"/v1/datasets/{used}").status_code == 404
    assert api.get(f"/v1/datasets/{used}").status_code == 404


@pytest.mark.parametrize("damage", [lambda good: good[:-40], lambda good: good.replace(b"@", b"A")])
def test_a_damaged_upload_is_named_and_its_original_heals_it(api, database, damage):
    dataset = upload(api, 0)
    with database.write() as connection:
        content = damage(connection.scalar(select(dataset_contents.c.content)))
        connection.execute(update(dataset_contents).values(content=content))
    spec = {"experiment": {"kind": "forecast", "data": {"dataset": dataset}}}
    assert "upload its file again" in api.post("/v1/sweeps", json=spec).json()["detail"]
    assert upload(api, 0) == dataset
    assert api.post("/v1/sweeps", json=spec).status_code == 201
