"""The pages in a browser, on a server with a token and no workers."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from resweep.addresses import listen
from resweep.api.app import create_app
from resweep.api.server import serving_in_background
from tests.dispatch.serving import free_port
from tests.web.browser import TOKEN, in_chart, saved_rows, watched_page
from tests.web.stored import LEAK, NARMA, RADIUS, RESULTS, TWO_STAGES, stored_sweep, verdict

HOSTILE = "<script>alert(1)</script> <a href='x'>$x$</a> &amp; %{x}"


def tab_to(page, name):
    for _ in range(40):
        page.keyboard.press("Tab")
        focused = "document.activeElement.ariaLabel ?? document.activeElement.textContent"
        if page.evaluate(focused) == name:
            return
    pytest.fail(f"the keyboard does not reach {name}")


def test_signing_in_leads_to_the_page_asked_for_with_its_events_and_downloads(page, sqlite):
    sweep = stored_sweep(sqlite, RESULTS, search=TWO_STAGES, sweep={"status": "running"})
    page.goto(f"/#/sweeps/{sweep}/candidates")
    for given in ("wrong", "“quoted”", TOKEN):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(given)
        page.keyboard.press("Enter")
        if given != TOKEN:
            expect(page.get_by_role("alert")).to_contain_text(
                "not this server's token." if given == "wrong" else "the character “"
            )
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + len(RESULTS)
    page.request.post(f"/v1/sweeps/{sweep}/cancel", headers={"Authorization": f"Bearer {TOKEN}"})
    expect(page.locator(".title .status")).to_have_text("cancelled")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    page.faults.expect_refusal(401)


def test_a_sweep_is_started_steered_and_deleted_by_keyboard(signed_in):
    page = signed_in
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/#/new")
    expect(page.get_by_label("Spec")).to_have_value(re.compile("first-sweep"))
    steps = {
        "Start this spec": "queued",
        "Pause": "paused",
        "Resume": "queued",
        "Cancel": "cancelled",
    }
    for button, status in steps.items():
        if button != "Resume":  # It takes the place of Pause, and keeps the focus.
            tab_to(page, button)
        page.keyboard.press("Enter")
        expect(page.locator(".title .status")).to_have_text(status)
    tab_to(page, "Delete")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No dispatcher is running")).to_be_visible()
    expect(page.get_by_role("link", name="first-sweep")).to_have_count(0)


def test_the_overview_shows_the_servers_warnings_and_the_winners_lead(signed_in, sqlite):
    ended = {"candidate_counts": {"cancelled": 1}, "verdict": verdict(0, linear=2)}
    signed_in.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES, sweep=ended)}")
    expect(signed_in.get_by_text("The time budget ended the search early")).to_be_visible()
    expect(signed_in.get_by_text("The winner beats the baseline.")).to_be_visible()


def test_the_table_sorts_filters_and_pages(signed_in, sqlite):
    page = signed_in
    page.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES)}/candidates")
    numbers = page.locator("tbody td:first-child")
    page.get_by_role("button", name="Next").click()
    expect(numbers).to_have_text([str(n) for n in range(25, 30)])
    page.get_by_label("Filter").fill(f"{RADIUS}>=0.4, {RADIUS}<0.55")
    page.keyboard.press("Enter")
    expect(numbers).to_have_text(["8", "9", "10"])
    expect(page.locator(".partial")).to_have_text(["11"])
    tab_to(page, "nmse")
    page.keyboard.press("Enter")
    expect(numbers).to_have_text(["10", "9", "8"])
    expect(page.get_by_role("button", name="nmse")).to_be_focused()


def test_every_chart_follows_the_stage_and_fits_a_phone(signed_in, sqlite):
    page = signed_in
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES)}/parameters")
    captions = page.locator(".view .caption")
    expect(captions).to_have_text([re.compile("^30 candidates, as of stage 1 of 2")] * 4)
    page.get_by_label("Stage", exact=True).select_option("2")
    expect(captions).to_have_text([re.compile("^10 candidates, fully trained")] * 4)
    canvas = page.locator("canvas").first
    assert in_chart(canvas, "chart.data.datasets.map(each => each.data.length)") == [1, 10]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_dragging_zooms_the_charts_alike_and_a_click_opens_a_candidate(signed_in, sqlite):
    page = signed_in
    page.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES)}/parameters")
    expect(page.locator("canvas")).to_have_count(6)
    other, radius = page.locator("canvas").nth(0), page.locator("canvas").nth(2)

    def point_at(x, y):
        pixels = f"[chart.scales.x.getPixelForValue({x}), chart.scales.y.getPixelForValue({y})]"
        (left, top), box = in_chart(radius, pixels), radius.bounding_box()
        page.mouse.move(box["x"] + left, box["y"] + top)

    point_at(0.1, 3)
    page.mouse.down()
    point_at(0.5, 10)
    page.mouse.up()
    shown = in_chart(other, "[chart.scales.y.min, chart.scales.y.max]")
    assert shown == pytest.approx([3, 10], rel=0.05)
    point_at(0.25, 6)
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("heading", name="Candidate 5")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("no trial")
    page.faults.expect_refusal(404)  # The stored sweep has no trials to trace.


def test_the_spec_tab_shows_the_defaults_and_the_workers(signed_in, sqlite):
    ran_on = {"environments": [{"resweep": "0.1.0"}, {"cpu": "znver3"}]}
    signed_in.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS[10:], sweep=ran_on)}/spec")
    expect(signed_in.get_by_label("With every default")).to_contain_text('"washout": 500')
    expect(signed_in.get_by_label("Spec", exact=True)).not_to_contain_text("washout")
    expect(signed_in.get_by_role("heading", name="Ran on")).to_have_count(2)
    expect(signed_in.get_by_text("znver3")).to_be_visible()


def test_an_average_of_candidates_is_folded_and_a_wide_table_can_be_scrolled(signed_in, sqlite):
    page, results = signed_in, [({"members": [{"lags": 3}, {"lags": 4}]}, [0.1]), *RESULTS[10:]]
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/#/sweeps/{stored_sweep(sqlite, results, sweep={'verdict': verdict(0)})}/")
    expect(page.get_by_text("The average of 2 candidates")).to_be_visible()
    expect(page.get_by_text("lags")).to_be_hidden()
    page.get_by_role("link", name="Candidates").click()
    last = page.locator("tbody tr").nth(1).locator("td").last
    last.scroll_into_view_if_needed()
    expect(last).to_be_in_viewport(ratio=0.9)
    expect(page.get_by_role("link", name="1", exact=True)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_names_stay_text(signed_in, sqlite):
    page, shown = signed_in, HOSTILE[:45]
    ended = {"verdict": verdict(0, **{shown: 1}), "error": HOSTILE}
    stored_sweep(
        sqlite, [({}, [0.1])], name=HOSTILE, experiment=NARMA, space=None, search={}, sweep=ended
    )
    page.goto("/")
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    expect(page).to_have_title(f"{HOSTILE} · resweep")
    canvas = page.locator("[data-view=winner] canvas")
    assert in_chart(canvas, "chart.scales.x.ticks[1].label.join(` `)").startswith(shown)
    expect(page.locator("main script, main a[href=x]")).to_have_count(0)


def test_the_content_policy_stops_a_script_that_gets_into_the_page(signed_in):
    page = signed_in
    page.goto("/")
    page.evaluate("""document.body.append(
        Object.assign(document.createElement("script"), {text: "window.ran = true"}))""")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in page.faults.pop()


def test_the_openapi_page_needs_no_other_host(page):
    page.goto("/docs")
    expect(page.locator(".opblock-summary-path[data-path='/v1/cluster']")).to_be_visible()


def test_back_returns_to_the_same_place(signed_in, sqlite):
    page = signed_in
    page.set_viewport_size({"width": 1000, "height": 400})
    page.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES)}/candidates")
    numbers = page.locator("tbody td:first-child")
    page.get_by_label("Filter").fill("id>1")
    page.keyboard.press("Enter")
    expect(numbers.first).to_have_text("2")
    page.get_by_role("button", name="nmse").click()
    expect(numbers.first).to_have_text("29")
    page.get_by_role("button", name="Next").click()
    expect(numbers).to_have_text(["4", "3", "2"])
    page.get_by_role("link", name="2", exact=True).scroll_into_view_if_needed()
    scroll = page.evaluate("scrollY")
    page.get_by_role("link", name="2", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("no trial")
    page.evaluate("scrollTo(0, 0)")
    page.go_back()
    expect(numbers).to_have_text(["4", "3", "2"])
    expect(page.get_by_label("Filter")).to_have_value("id>1")
    assert page.evaluate("scrollY") == scroll > 0
    page.get_by_role("button", name="Previous").click()
    expect(numbers.first).to_have_text("29")

    page.get_by_role("link", name="Parameters").click()
    page.get_by_label("Stage", exact=True).select_option("2")
    page.get_by_label("Across").select_option(LEAK)
    page.get_by_role("link", name="Candidates").click()
    expect(numbers.first).to_have_text("29")
    for move in (page.go_back, page.reload):
        move()
        expect(page.locator("[data-view=heatmap] .caption")).to_contain_text("fully trained")
        expect(page.get_by_label("Stage", exact=True)).to_have_value("2")
        expect(page.get_by_label("Across")).to_have_value(LEAK)
    page.faults.expect_refusal(404)


def test_the_table_marks_the_winner_and_downloads_what_is_filtered(signed_in, sqlite):
    page, ended = signed_in, {"verdict": verdict(1)}
    page.goto(
        f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES, sweep=ended)}/candidates"
    )
    page.get_by_label("Status").select_option("completed")
    page.get_by_label("Filter").fill("nmse<3")
    page.keyboard.press("Enter")
    expect(page.locator("tbody td:first-child")).to_have_text(["0", "1 winner", "2"])
    assert [row["id"] for row in saved_rows(page, "Download CSV")] == ["0", "1", "2"]
    page.get_by_label("Filter").fill("colour=red")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("'colour' is not one of")
    expect(page.get_by_role("table")).to_have_count(0)
    page.faults.expect_refusal(422)


def test_a_double_click_pauses_and_a_paused_sweep_can_be_deleted(signed_in, sqlite):
    page = signed_in
    page.goto(f"/#/sweeps/{stored_sweep(sqlite, [], sweep={'status': 'running'})}/spec")
    posted = []
    page.on("request", lambda sent: sent.method == "POST" and posted.append(sent.url))
    page.get_by_role("button", name="Pause").click()
    resume = page.get_by_role("button", name="Resume")
    expect(resume).not_to_have_attribute("aria-busy", "true")
    resume.dispatch_event("click", {"detail": 2})
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Sweeps", exact=True)).to_be_visible()
    assert [each.rpartition("/")[2] for each in posted] == ["pause"]


def test_the_page_says_that_the_server_is_gone_and_recovers(browser, sqlite):
    port, sweep = free_port(), stored_sweep(sqlite, RESULTS, search=TWO_STAGES)

    @contextmanager
    def serving():
        with listen("127.0.0.1", port) as own, serving_in_background(create_app(sqlite), own):
            yield

    with watched_page(browser, f"http://127.0.0.1:{port}") as page:
        banner, captions = page.locator("#connection"), page.locator(".view .caption")
        with serving():
            page.goto(f"/#/sweeps/{sweep}/parameters")
            expect(captions).to_have_text([re.compile("^30 candidates")] * 4)
        page.get_by_label("Stage", exact=True).select_option("2")
        expect(page.get_by_role("alert")).to_have_text(["The server does not answer"] * 4)
        expect(page.locator("canvas")).to_have_count(0)
        expect(banner).to_be_visible()
        with serving():
            expect(captions).to_have_text([re.compile("^10 candidates")] * 4)
            expect(banner).to_be_hidden()
        page.get_by_role("link", name="New sweep").click()
        expect(banner).to_be_visible()
        with serving():
            expect(page.get_by_label("Spec")).to_have_value(re.compile("first-sweep"))
            expect(banner).to_be_hidden()
        page.faults.expect_refusal("net::ERR_")


def test_a_finger_zooms_and_a_button_zooms_out(browser, url, sqlite):
    with watched_page(browser, url, has_touch=True) as page:
        page.goto(f"/#token={TOKEN}")
        page.goto(f"/#/sweeps/{stored_sweep(sqlite, RESULTS, search=TWO_STAGES)}/")
        canvas, ends = page.locator("[data-view=progress] canvas"), "chart.scales.x.getMinMax()"
        canvas.scroll_into_view_if_needed()
        whole, box = in_chart(canvas, ends), canvas.bounding_box()
        screen = page.context.new_cdp_session(page)
        for kind, across in [("Start", [150]), ("Move", [200]), ("Move", [300]), ("End", [])]:
            points = [{"x": box["x"] + each, "y": box["y"] + 100} for each in across]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        expect(page.get_by_role("button", name="Zoom out")).to_be_visible()
        page.reload()
        zoomed = in_chart(canvas, ends)
        assert whole["min"] < zoomed["min"] < zoomed["max"] < whole["max"]
        page.get_by_role("button", name="Zoom out").tap()
        assert in_chart(canvas, ends) == whole
