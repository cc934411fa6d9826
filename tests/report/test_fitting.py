"""Whether figures fit a screen or a sheet of paper."""

import pytest
from report import studies
from report.studies import CAPTIONS, figure

# In CSS pixels, within the margins that the report asks for.
A4 = {"width": 703, "height": 1032}


def test_captions_give_way_where_they_would_collide(open_report):
    page = open_report(studies.karate())
    for width, height, fewest in (
        (740, 360, 25),
        (768, 1024, 25),
        (1024, 768, 45),
        (1400, 900, 60),
    ):
        page.set_viewport_size({"width": width, "height": height})
        shown, collisions = figure(page, "The network").evaluate(CAPTIONS)
        assert collisions == []
        assert shown >= fewest


@pytest.mark.parametrize("study", ["questionnaire", "experiment"])
def test_nothing_runs_off_a_sheet_of_a4(study, open_report):
    page = open_report(getattr(studies, study)())
    page.set_viewport_size(A4)
    page.emulate_media(media="print")
    assert page.locator(".c-save:visible").count() == 0
    assert page.evaluate(studies.CUT_OFF) == []
