"""Drive the three widgets as a reader would, in JupyterLab in Chromium."""

import os
import secrets
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

import persona_lib as persona
from persona_lib.datasets.running_example import NEWCOMER, example

PATIENCE = 90_000  # milliseconds: a kernel may have to compile first
SET_UP = """
import persona_lib as persona
from persona_lib.datasets.running_example import NEWCOMER, example
from persona_lib.widgets.boundary import boundary_widget
from persona_lib.widgets.interview import interview_widget
from persona_lib.widgets.sliders import trait_sliders
people = persona.load_dataset("synthetic", users=300, age_effect=2)
dials = persona.PersonaRecommender(boldness=1.0).fit(example()).dials | {"factors": 8, "attribute_trust": 0.3}
BY_AGE = persona.Interview(**dials, exclude=["items", "questionnaire", "gender"]).fit(people)
"""
MODEL = "persona.PersonalityMF(factors=2).fit(example())"
INTERVIEW = "persona.AdaptiveInterview(persona.PersonaRecommender(boldness=1.0)).fit(example())"
WIDGETS = [
    f"trait_sliders({MODEL})",
    f"interview_widget({INTERVIEW}, NEWCOMER)",
    "interview_widget(BY_AGE)",
    "boundary_widget()",
]


def here(expression):
    """The same object as the kernel has, to compare the page with."""
    return eval(expression, {"persona": persona, "example": example})


@pytest.fixture(scope="module")
def outputs(browser_page, tmp_path_factory, write_notebook, free_port):
    """The widgets' output areas, once all cells have run."""
    folder, port, token = tmp_path_factory.mktemp("lab"), free_port(), secrets.token_hex()
    write_notebook(folder / "play.ipynb", SET_UP, *WIDGETS)
    own_folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    variables = os.environ | {name: str(folder / name) for name in own_folders} | {"JUPYTER_TOKEN": token}
    options = f"""--no-browser --allow-root --ip=127.0.0.1 --port={port} --ServerApp.port_retries=0
        --LabApp.expose_app_in_browser=True --LabApp.news_url=None --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()], cwd=folder, env=variables
    )
    try:
        while not list(folder.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")):
            assert server.poll() is None, "JupyterLab did not start"
            time.sleep(0.1)
        expect.set_options(timeout=PATIENCE)
        page = browser_page
        page.set_default_timeout(PATIENCE)
        page.goto(f"http://127.0.0.1:{port}/lab/tree/play.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        areas = page.locator(".jp-CodeCell .jp-OutputArea")
        expect(areas.nth(4).get_by_role("slider")).to_have_count(2)
        yield [areas.nth(cell) for cell in (1, 2, 3, 4)]
    finally:
        server.terminate()
        server.wait()


def test_the_trait_sliders_change_the_list(outputs):
    area, model = outputs[0], here(MODEL)
    middle = dict.fromkeys(persona.TRAITS, 3)
    before = model.recommend(traits=middle)["item"].tolist()
    after = model.recommend(traits=middle | {"openness": 5})["item"].tolist()
    assert before != after
    expect(area.locator("li")).to_have_text(before)
    expect(area.get_by_role("slider")).to_have_count(5)
    area.get_by_role("slider").first.drag_to(area.locator(".widget-readout").first)
    expect(area.locator("li")).to_have_text(after)


def press(area, label):
    area.page.wait_for_timeout(600)  # a click that comes sooner is taken for half of a double click
    area.get_by_role("button", name=label, exact=True).click()


def test_the_interview_follows_the_answers(outputs):
    area, interview = outputs[1], here(INTERVIEW)
    answers = {"likes": [], "dislikes": [], "unfamiliar": []}
    for number, (button, kind) in enumerate(
        zip(["Yes", "No", "Don't know it"], answers, strict=True), start=1
    ):
        (item,) = interview.ask(traits=NEWCOMER, n=1, **answers)
        expect(area).to_contain_text(f"Question {number}: Do you like {item}?")
        press(area, button)
        answers[kind].append(item)
        expected = interview.model.recommend(traits=NEWCOMER, **answers)["item"].tolist()
        expect(area.locator("p")).to_have_count(number)
        expect(area.locator("li")).to_have_text(expected)
    expect(area.locator("p").nth(1)).to_contain_text(f"Left: {answers['dislikes'][0]}.")
    press(area, "Undo")
    expect(area).to_contain_text(f"Question 3: Do you like {item}?")
    press(area, "Start again")
    expect(area).to_contain_text("Question 1:")


@pytest.mark.parametrize("gap", [0, 250])
def test_a_double_click_answers_one_question(outputs, gap):
    """With no gap, the second click hits the old button. With one, it hits the next question's."""
    area = outputs[1]
    area.page.wait_for_timeout(600)
    area.get_by_role("button", name="Yes", exact=True).dblclick(delay=gap / 2)
    expect(area).to_contain_text("Question 2:")
    press(area, "Skip")  # the kernel takes clicks in order, so it has seen both by the time that this shows
    expect(area.locator("p b").last).to_have_text("skip")
    assert area.locator("p b").all_inner_texts() == ["yes", "skip"]
    press(area, "Start again")
    expect(area).to_contain_text("Question 1:")


def test_a_number_is_typed_and_a_wrong_one_is_explained(outputs):
    area = outputs[2]
    expect(area).to_contain_text("Question 1: What is your age?")
    area.get_by_role("textbox").fill("<i>old</i>")
    press(area, "Answer")
    expect(area.get_by_role("alert")).to_contain_text("is a number, or 'skip', not '<i>old</i>'")
    area.get_by_role("textbox").fill("70")
    area.get_by_role("textbox").press("Enter")
    expect(area.locator("p")).to_contain_text("What is your age? 70")
    expect(area.get_by_role("alert")).to_have_count(0)


def test_the_boundary_follows_the_users_and_the_margin(outputs):
    area = outputs[3]
    expect(area).to_contain_text("This trial has 52 users.")
    picture = area.locator("img").get_attribute("src")
    for slider, sentence in enumerate(["This trial has 5,000 users.", "With a margin of 0.06,"]):
        area.get_by_role("slider").nth(slider).drag_to(area.locator(".widget-readout").nth(slider))
        expect(area).to_contain_text(sentence)
    expect(area.locator("img")).not_to_have_attribute("src", picture)
    expect(area.locator("img")).to_have_js_property("naturalWidth", 700)
