"""The forms and the list of datasets in a browser, on a server with a token and no workers."""

import json
import re

from playwright.sync_api import expect

from tests.web.browser import TOKEN, upload


def table(rows):
    return "a,b\n" + "".join(f"{n % 7},{n % 11}\n" for n in range(rows))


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


def test_the_preview_follows_the_reading_options_and_the_series(signed_in):
    page = signed_in
    page.goto("/#/new")
    rows = "".join(f"2024-01-{day:02};{site};{day},125\n" for day in range(1, 31) for site in "ab")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"day;site;x\n{rows}".encode()}
    page.get_by_label("File").set_input_files(file)
    form = page.get_by_label("From your own data")
    expect(form).to_contain_text("may be a fraction")
    page.get_by_label("Decimal mark").fill(",")
    page.get_by_label("Decimal mark").blur()
    page.get_by_label("Series").select_option("site")
    expect(form).to_contain_text("Steps of 1 day; 2 series; train from 2024-01-01 to 2024-01-21")
    page.faults.expect_refusal(422)


def test_a_file_that_has_changed_is_read_again(signed_in, tmp_path):
    page, file = signed_in, tmp_path / "a.csv"
    page.goto("/#/new")
    for rows in (300, 400):
        file.write_text(table(rows))
        with page.expect_file_chooser() as chooser:
            page.get_by_label("File", exact=True).click()
        chooser.value.set_files(file)
        expect(page.get_by_text(f"{rows} rows, 2 columns")).to_be_visible()
        # A browser reports no change if the input still holds the file that is chosen.
        expect(page.get_by_label("File", exact=True)).to_have_value("")


def test_a_marker_may_have_a_decimal_comma_and_the_preview_follows(signed_in):
    page = signed_in
    page.goto("/#/new")
    rows = "".join(f"{'-200,0' if n in (9, 30) else f'{n % 7},0'};{n % 5},5\n" for n in range(300))
    upload(page, f"x;y\n{rows}")
    form, missing = page.get_by_label("From your own data"), page.locator("tbody td").nth(2)
    expect(form).to_contain_text("looks like a marker")
    page.get_by_label("Real values").fill("-200,0")
    expect(missing).to_have_text("0")
    page.get_by_label("Real values").fill("")
    expect(missing).to_have_text("2")
    page.get_by_label("Markers of missing").fill("-200,0; -999, n/a")
    expect(form).not_to_contain_text("looks like a marker")
    expect(missing).to_have_text("2")
    page.get_by_role("button", name="Edit as a spec").click()
    data = json.loads(page.get_by_label("Spec").input_value())["experiment"]["data"]
    assert data["missing"] == [-200, -999, "n/a"]


def test_refusals_are_in_the_terms_of_the_form(signed_in):
    page = signed_in
    page.goto("/#/new")
    file = page.get_by_label("File", exact=True)
    gappy = "a,b\n" + "".join(f"{n % 7},{n % 11 if n < 200 else ''}\n" for n in range(300))
    for text, refusal in (
        ("a,b\n3,2\n1,7\n9,1\n4,4\n2,9\n", "The data has 5 steps"),
        (gappy, "Column 'b' is missing"),
    ):
        upload(page, text)
        expect(page.get_by_text(f"{len(text.splitlines()) - 1} rows, 2 columns")).to_be_visible()
        page.get_by_label("Task").select_option("regression")
        page.get_by_role("group", name="Columns to predict").get_by_label("b").check()
        page.get_by_role("button", name="Start sweep").click()
        expect(page.get_by_label("From your own data")).to_contain_text(refusal)
        expect(page.get_by_label("From your own data")).not_to_contain_text("experiment.")
    upload(page, "a;b\n" + "1,125;2\n" * 30)
    expect(file).to_have_accessible_description(re.compile("decimal mark as “Decimal mark”"))
    page.faults.expect_refusal(422)


def test_what_was_typed_outlasts_another_example_back_and_signing_in(signed_in):
    page = signed_in
    page.goto("/#/new")
    upload(page, table(310))
    page.get_by_label("Units").fill("17")
    editor, examples = page.get_by_label("Spec"), page.get_by_label("Example", exact=True)
    editor.fill("seeds: 7")
    examples.select_option("pattern")
    expect(editor).to_have_value(re.compile("kind: pattern"))
    examples.select_option("first-sweep")
    page.get_by_role("link", name="Datasets").click()
    page.go_back()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(editor).to_have_value("seeds: 7")
    expect(page.get_by_label("Units")).to_have_value("17")
    expect(page.get_by_text("310 rows, 2 columns")).to_be_visible()
    page.get_by_role("button", name="Undo my changes").click()
    expect(editor).to_have_value(re.compile("first-sweep"))


def test_the_editor_numbers_its_lines_and_tells_keys_of_one_name_apart(signed_in):
    page = signed_in
    page.goto("/#/new")
    for text, fault in {
        "confirm:\n  seeds: 3\nexperiment: {kind: narma}\nseeds: 0": "Line 4 seeds",
        "seeds: 3\nexperiment: {kind: narma}\nconfirm:\n  seeds: 0": "Line 4 confirm.seeds",
        '{"confirm": {\n"seeds": 3},\n"seeds": 0,\nexperiment: {kind: narma}}': "Line 3 seeds",
        "seeds: 3\nname: a: b\n\n": "Line 2 not valid YAML",
    }.items():
        page.get_by_label("Spec").fill(text)
        page.get_by_role("button", name="Start this spec").click()
        expect(page.locator(".notice.bad")).to_contain_text(fault)
        expect(page.locator(".editor pre")).to_have_text("1 2 3 4")
    page.faults.expect_refusal(422)


def test_a_dataset_is_listed_used_and_deleted(signed_in):
    page, name = signed_in, "<i>mine&.csv"
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/#/new")
    upload(page, table(1234), name=name)
    expect(page.get_by_text("1,234 rows")).to_be_visible()
    datasets, row = page.get_by_role("link", name="Datasets"), page.get_by_role("row", name=name)
    datasets.click()
    expect(row).to_contain_text("1,234")
    row.get_by_role("link", name="New sweep").click()
    page.get_by_role("button", name="Start sweep").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    datasets.click()
    row.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("is in use")
    row.get_by_role("link").first.click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Sweeps", exact=True)).to_be_visible()
    datasets.click()
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    page.faults.expect_refusal(409)


def test_the_preview_says_that_it_has_more_columns(signed_in):
    page = signed_in
    page.goto("/#/new")
    rows = [
        [f"c{at}" for at in range(20)],
        *([str(n * at % 7) for at in range(20)] for n in range(50)),
    ]
    upload(page, "\n".join(map(",".join, rows)))
    expect(page.locator("tbody tr")).to_have_count(10)
    page.get_by_role("button", name="Show all 20 columns").click()
    expect(page.locator("tbody tr")).to_have_count(20)


def test_only_the_last_reading_of_a_file_stays_stored(signed_in):
    page = signed_in

    def stored():
        answer = page.request.get("/v1/datasets", headers={"Authorization": f"Bearer {TOKEN}"})
        return {each["id"] for each in answer.json()["items"]}

    page.goto("/#/new")
    before = stored()
    upload(page, table(321))
    page.get_by_text("How to read it").first.click()
    for label, value in (("Encoding", "cp1252"), ("Separator", ",")):
        expect(page.get_by_text("321 rows, 2 columns")).to_be_visible()
        with page.expect_response(lambda answer: answer.request.method == "DELETE"):
            page.get_by_label(label).first.fill(value)
            page.get_by_label(label).first.blur()
    expect(page.get_by_text("321 rows, 2 columns")).to_be_visible()
    [last] = stored() - before
    assert last in page.url
    with page.expect_response(lambda answer: answer.request.method == "DELETE"):
        page.get_by_role("button", name="Remove").first.click()
    assert stored() == before
