"""The pages in a browser, on a server with a token and no workers."""

import re

import pytest
from playwright.sync_api import expect

from resweep.addresses import listen, url_of
from resweep.api.app import create_app
from resweep.api.server import serving_in_background
from tests.web.browser import in_chart
from tests.web.stored import NARMA, RADIUS, RESULTS, TWO_STAGES, stored_sweep, verdict

TOKEN = "a token of some length"
HOSTILE = "<script>alert(1)</script> <a href='x'>$x$</a> &amp; %{x}"


@pytest.fixture(scope="module")
def url(sqlite):
    with (
        listen("127.0.0.1", 0) as listener,
        serving_in_background(create_app(sqlite, TOKEN), listener),
    ):
        yield url_of(listener)


@pytest.fixture
def signed_in(page):
    page.add_init_script(f"sessionStorage.setItem('resweep-token', '{TOKEN}')")
    return page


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
    for given in ("wrong", TOKEN):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(given)
        page.keyboard.press("Enter")
        if given != TOKEN:
            expect(page.get_by_role("alert")).to_have_text("That is not this server's token.")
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


def test_errors_stand_beside_their_fields(signed_in):
    page = signed_in
    page.goto("/#/new")
    rows = "".join(f"{n % 7},{n % 11}\n" for n in range(800))
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"a,b\n{rows}".encode()}
    page.get_by_label("File").set_input_files(file)
    page.get_by_label("Units").fill("-3")
    page.get_by_role("button", name="Start sweep").click()
    expect(page.get_by_label("Units")).to_be_focused()
    expect(page.get_by_label("Units")).to_have_accessible_description(re.compile("1"))

    editor = page.get_by_label("Spec")
    editor.fill("experiment:\n  kind: narma\n  reservoir:\n    unit: 50\n")
    page.get_by_role("button", name="Start this spec").click()
    expect(page.locator(".notice.bad")).to_have_text(re.compile(r"Line 4 .*reservoir.unit.*units"))
    assert editor.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)") == "    unit: 50"
    page.faults.expect_refusal(422)


def test_the_form_can_settle_what_a_file_leaves_open(signed_in):
    page = signed_in
    page.goto("/#/new")
    rows = [f"{n // 2},{'ab'[n % 2]},{-200 if n == 9 else n % 7}\n" for n in range(800)]
    content = "".join(["time,site,x\n", *rows]).encode()
    page.get_by_label("File").set_input_files({"name": "a", "mimeType": "", "buffer": content})
    for label, advice, settle in (
        ("Series", "probably 'site', as the series", lambda field: field.select_option("site")),
        ("Markers of missing values", "declare -200 as missing", lambda field: field.fill("-200")),
    ):
        page.get_by_role("button", name="Start sweep").click()
        expect(page.get_by_label(label)).to_have_accessible_description(re.compile(advice))
        expect(page.get_by_label("From your own data")).not_to_contain_text("--")
        settle(page.get_by_label(label))
    page.get_by_role("button", name="Start sweep").click()
    expect(page.locator(".title .status")).to_have_text("queued")
    page.faults.expect_refusal(422)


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
    assert in_chart(canvas, "chart.scales.x.ticks[1].label[0]") == shown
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


def test_the_preview_follows_the_reading_options_and_the_series(signed_in):
    page = signed_in
    page.goto("/#/new")
    rows = "".join(f"2024-01-{day:02};{site};{day},125\n" for day in range(1, 31) for site in "ab")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"day;site;x\n{rows}".encode()}
    page.get_by_label("File").set_input_files(file)
    form = page.get_by_label("From your own data")
    expect(form).to_contain_text("may be a fraction")
    page.get_by_text("How to read it").click()
    page.get_by_label("Decimal mark").fill(",")
    page.get_by_label("Decimal mark").blur()
    page.get_by_label("Series").select_option("site")
    expect(form).to_contain_text("Steps of 1 day; 2 series; train from 2024-01-01 to 2024-01-21")
    page.faults.expect_refusal(422)
