"""`evaluate` and its two pages. Name a folder in LIPWRIGHT_SCREENSHOTS to keep pictures of them."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

import lipwright
from lipwright.cli import app
from lipwright.runtime.errors import LipwrightError
from lipwright.speech.transcripts import Phrase, Transcript

NAME = "<img src=x onerror=alert(1)> {{ 7 }} $x$" if os.name == "posix" else "&lt; {{ 7 }} $x$"
WORD = "</span><script>alert(2)</script>"


@pytest.fixture(scope="module")
def reported(paper_avatar_file, avatar_file, sample, tmp_path_factory):
    """The paper's method on a new clip with an awkward name and transcript, and the default as its rival."""
    folder = tmp_path_factory.mktemp("report")
    video = Path(shutil.copy(sample / "footage/11.mp4", folder / f"{NAME}.mp4"))
    words = (*(sample / "footage/11.txt").read_text().split(), WORD)
    clip = lipwright.Clip(video, None, Transcript((Phrase(words),)))
    rival = shutil.copy(avatar_file, folder / "rival.avatar")
    return folder, lipwright.evaluate(paper_avatar_file, [clip], report=folder, versus=[rival])


def beats_a_frozen_mouth(scores):
    gains = {name: score["avatar"] - score["frozen"] for name, score in scores.items()}
    return gains["opening_r"] > 0.6 and gains["feature_error"] < 0 and gains["psnr_db"] > 0 and gains["ssim"] > 0


def test_the_papers_method_beats_a_frozen_mouth(reported):
    _, evaluation = reported
    assert beats_a_frozen_mouth(evaluation["scores"])
    assert 70 < evaluation["scores"]["word_accuracy"]["avatar"] < 100
    assert evaluation["trained_on"] == []


def test_the_default_method_is_scored_on_the_sound_alone(avatar_file, sample, tmp_path, caplog):
    renamed = shutil.copy(sample / "footage/02.mp4", tmp_path / "own.mp4")
    (tmp_path / "m.csv").write_text(f"video,sound\n{renamed},\n{sample}/footage/11.mp4,{sample}/footage/12.mp4")
    result = CliRunner().invoke(app, ["evaluate", str(avatar_file), str(tmp_path / "m.csv"), "--json"])
    evaluation = json.loads(result.stdout)
    own, mismatched = (clip["scores"] for clip in evaluation["clips"])
    assert beats_a_frozen_mouth(own)
    assert mismatched["opening_r"]["avatar"] < 0.5
    assert "word_accuracy" not in evaluation["scores"]
    assert evaluation["trained_on"] == ["own"]
    assert "trained on 1 of 2 clips" in caplog.text


def test_a_report_is_not_replaced_unasked(reported, avatar_file, sample):
    with pytest.raises(LipwrightError, match="already exists"):
        lipwright.evaluate(avatar_file, sample / "footage/11.mp4", report=reported[0])


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


@contextmanager
def opened(browser, path):
    """A page, which must raise no error, open no dialog and ask for no other file."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r.url))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.goto(path.as_uri())
        while not page.locator("video").evaluate("video => video.error || video.readyState >= 2"):
            page.wait_for_timeout(50)
        if folder := os.environ.get("LIPWRIGHT_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{path.stem}.png", full_page=True)
        yield page
        assert not faults


def test_the_report_shows_everything_and_keeps_text_as_text(browser, reported):
    folder, evaluation = reported
    with opened(browser, folder / "index.html") as page:
        assert page.locator("section h2").inner_text() == page.locator("#clips tbody th").inner_text() == NAME
        assert page.locator(".said").inner_text().endswith(WORD)
        assert f"{evaluation['scores']['opening_r']['avatar']:.3f}" in page.locator("#scores").inner_text()
        assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True] * 5
        assert page.locator("video").evaluate("video => [video.videoWidth, video.duration > 2]") == [384, True]


def test_blind_ratings_come_back_as_each_systems_score(browser, reported, tmp_path):
    folder, marks = reported[0], {"real": 5, "sample": 2, "rival": 4}
    key = json.loads((folder / "rating-key.json").read_text())["videos"]
    with opened(browser, folder / "rating.html") as page:
        names = page.evaluate("[...videos.content.children].map(item => [item.value, item.id])")
        assert not [secret for secret in (" sample", "rival.", "{{ 7 }}") if secret in page.content()]
        page.get_by_role("button", name="Next").click()
        for number in range(1, 4):
            assert page.get_by_role("status").inner_text() == f"Video {number} of 3"
            mark = marks[key[dict(names)[page.locator("video").get_attribute("src")]]["system"]]
            for question, score in (("accuracy", mark), ("clearness", mark - 1), ("naturalness", 3)):
                page.locator(f"[name={question}][value='{score}']").check()
            page.get_by_role("button", name="Next").click()
            if number == 1:
                page.reload()
        with page.expect_download() as download:
            page.get_by_role("button", name="Save ratings").click()
        download.value.save_as(tmp_path / "ratings.json")
        orders = set()
        for _ in range(20):
            page.evaluate("localStorage.clear()")
            page.reload()
            orders.add(page.locator("video").get_attribute("src"))
            if len(orders) > 1:
                break
        else:
            pytest.fail("every rater starts with the same video")
    result = CliRunner().invoke(app, ["opinion", str(folder / "rating-key.json"), str(tmp_path), "--json"])
    means = {(score["system"], score["question"]): score["mean"] for score in json.loads(result.stdout)}
    for system, mark in marks.items():
        assert [means[system, question] for question in ("accuracy", "clearness", "naturalness")] == [mark, mark - 1, 3]
