"""The pages of `train` and `compare`."""

import base64
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecast
from ratecast.evaluation.page import Page
from ratecast.evaluation.sketch import BOTTOM, TOP, line_chart
from ratecast.evaluation.text import aligned
from ratecast.evaluation.train_report import train_report

SVG = "{http://www.w3.org/2000/svg}"


def drawings(page):
    return [ElementTree.fromstring(base64.b64decode(text)) for text in re.findall(r'base64,([^"]*)', page)]


def test_a_models_page_has_its_curve_and_every_band(model):
    manifest = ratecast.load(model).manifest
    page, result = train_report(manifest), manifest["result"]
    assert len(drawings(page)) == 3 and len(drawings(page)[0].findall(f"{SVG}circle")) == len(result["history"])
    assert all(f"{band['rmse']:.4f}" in page for bands in result["by_activity"].values() for band in bands)


def test_a_model_with_no_epochs_and_no_holdout_has_a_page(dataset, tmp_path):
    ratecast.train(dataset, tmp_path, model="bias", holdout=0)
    page = train_report(ratecast.load(tmp_path).manifest)
    assert "No rating was held out" in page and not drawings(page)


def test_a_comparisons_page_draws_any_label_as_text(dataset, tmp_path):
    small = {"name": "mfsae", "hidden": 8, "epochs": 2, "label": "$a^{ <i>"}
    ratecast.compare(dataset, tmp_path, models=["bias", small], repeats=1)
    page = (tmp_path / "report.html").read_text()
    assert len(drawings(page)) == 2 and "$a^{ &lt;i&gt;" in page and "popularity" in page


def test_a_row_that_lacks_a_value_keeps_the_others_under_their_headings():
    page = Page("")
    page.table([{"100": "a", "300": "c"}, {"100": "d", "200": "e", "300": "f"}])
    rows = [re.findall(r"<t[hd]>(\w*)", row) for row in re.findall("<tr.*", page.html())]
    assert sorted(zip(*rows, strict=True)) == [("100", "a", "d"), ("200", "", "e"), ("300", "c", "f")]


def test_a_label_cannot_drive_the_terminal():
    assert aligned([{"model": "\x1b[2J", "RMSE": "1"}]) == ["model    RMSE", "\\x1b[2J  1"]


@given(st.lists(st.floats(0, 1e9, allow_subnormal=False, width=32), min_size=1, max_size=20))
def test_any_line_stays_inside_its_chart_with_higher_values_above(values):
    chart = ElementTree.fromstring(line_chart({"a<b": values}, ["&"] * len(values), "x", "y"))
    heights = [float(dot.get("cy")) for dot in chart.findall(f"{SVG}circle")]
    assert all(TOP <= height <= BOTTOM for height in heights)
    assert [height for _, height in sorted(zip(values, heights, strict=True))] == sorted(heights, reverse=True)


@pytest.mark.cluster
def test_a_browser_with_no_network_draws_both_pages(offline, dataset, model, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    ratecast.compare(dataset, tmp_path, models="bias", repeats=1, ranking=False)
    pages = train_report(ratecast.load(model).manifest) + (tmp_path / "report.html").read_text()
    probe = "<script>onload = () => document.title = [...document.images].map(i => i.naturalWidth > 500)</script>"
    (tmp_path / "both.html").write_text(pages + probe)
    quiet = ["--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
    command = ["chromium", "--headless", "--no-sandbox", *quiet, f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    page = subprocess.run([*command, tmp_path / "both.html"], capture_output=True, text=True, timeout=90).stdout
    assert "<title>true,true,true,true,true</title>" in page
