"""The address that a default server prints."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def url(private_service):
    return private_service.url


def test_the_printed_address_signs_in_and_leaves_no_token_behind(page, private_service):
    token = private_service.address.split("#token=")[1]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with page.expect_response("**/v1/sweeps*") as listed:
        page.goto(private_service.address)
    assert listed.value.ok
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    visited = page.evaluate("navigation.entries().map(each => each.url)")
    assert [each for each in [*visited, *asked] if token in each] == []
