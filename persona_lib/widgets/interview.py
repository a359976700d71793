"""An interview, for the reader to answer."""

import html
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

import ipywidgets

from persona_lib.elicitation.adaptive import AdaptiveInterview
from persona_lib.errors import InputError
from persona_lib.onboarding.interview import Interview
from persona_lib.onboarding.questions import SKIP, Question, about_item
from persona_lib.widgets.lists import names_html
from persona_lib.widgets.still import Panel

_GUARD = 0.5  # seconds: the longest double click, and less than it takes to read a question
_LABELS = {"yes": "Yes", "no": "No", "don't know": "Don't know it"}
_KNOWN = {"likes": "yes", "dislikes": "no", "unfamiliar": "don't know"}


def interview_widget(
    interview: Interview | AdaptiveInterview, traits: Mapping[str, float] | None = None, n: int = 8
) -> ipywidgets.Widget:
    """A fitted interview's next question, the list so far, and what each answer did to it.

    `traits` are for an `AdaptiveInterview`, which asks about items only.
    """
    if not isinstance(interview, Interview | AdaptiveInterview):
        raise InputError("interview_widget takes an Interview or an AdaptiveInterview: see Interview.of.")
    if isinstance(interview, Interview) and traits is not None:
        raise InputError("An Interview asks about personality itself. Leave out the traits.")
    name = interview.data.item_name
    steps = [_after(interview, traits, {}, n)]  # the question and the list, before each answer and now
    answers: dict[str, str] = {}
    asked, error, shown, history = (ipywidgets.HTML() for _ in range(4))
    controls = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
    ready_at = 0.0

    def answer(question: Question, value: str) -> None:
        steps.append(_after(interview, traits, answers | {question.id: value}, n))
        answers[question.id] = value

    def keep(count: int) -> None:
        while len(answers) > count:
            answers.popitem()
            steps.pop()

    def button(label: str, action: Callable[[], None], enabled: bool = True) -> ipywidgets.Button:
        def click(own: ipywidgets.Button) -> None:
            nonlocal ready_at
            # A double click's second half hits the old button if the kernel is slow, and a new one if not.
            if own not in controls.children or monotonic() < ready_at:
                return
            try:
                action()
            except InputError as refusal:
                error.value = f'<span class="mathjax_ignore" role="alert">{html.escape(str(refusal))}</span>'
            else:
                draw()
                ready_at = monotonic() + _GUARD

        made = ipywidgets.Button(description=label, disabled=not enabled, layout={"width": "auto"})
        made.on_click(click)
        return made

    def inputs(question: Question) -> list[ipywidgets.Widget]:
        def offer(label: str, value: str) -> ipywidgets.Button:
            return button(label, lambda: answer(question, value))

        labels = _LABELS if question.kind in ("items", "groups") else {}
        own = [offer(labels.get(option, option), option) for option in question.options]
        if not own:
            box = ipywidgets.Text()
            own = [box, send := button("Answer", lambda: answer(question, box.value.strip() or SKIP))]
            box.on_msg(lambda *_: send.click())  # a text box's only message is Enter
        return [*own, offer("Skip", SKIP)]

    def draw() -> None:
        (question, items), old = steps[-1], controls.children
        text = (
            f"Question {len(steps)}: {question.text}"
            if question
            else "No more answers could change the list."
        )
        asked.value, error.value = f'<b class="mathjax_ignore">{html.escape(text)}</b>', ""
        controls.children = [
            *(inputs(question) if question else ()),
            button("Undo", lambda: keep(len(answers) - 1), bool(answers)),
            button("Start again", lambda: keep(0), bool(answers)),
        ]
        for widget in old:
            for part in (widget.layout, widget.style, widget):
                part.close()
        shown.value = "<b>Your list</b>" + names_html(map(name, items))
        history.value = "<b>Your answers</b>" * bool(answers) + "".join(
            f'<p class="mathjax_ignore" style="line-height: 1.4; margin: 0 0 0.6em">{html.escape(put.text)} '
            f"<b>{html.escape(value)}</b><br>{html.escape(_moved(before, after, name))}</p>"
            for (put, before), (_, after), value in zip(steps, steps[1:], answers.values(), strict=False)
            if put
        )

    draw()
    shown.layout.flex, history.layout.flex = "1 1 0", "2 1 0"
    return Panel([asked, controls, error, ipywidgets.HBox([shown, history])])


def _after(
    interview: Interview | AdaptiveInterview,
    traits: Mapping[str, float] | None,
    answers: Mapping[str, str],
    n: int,
) -> tuple[Question | None, list[str]]:
    """The next question and the list."""
    if isinstance(interview, Interview):
        return interview.next_question(answers), interview.list_for(answers, n)["item"].tolist()
    known: dict[str, Any] = {
        kind: [id.removeprefix("item:") for id, answer in answers.items() if answer == word]
        for kind, word in _KNOWN.items()
    }
    queue = interview.ask(traits=traits, n=len(answers) + 1, **known)  # it has not heard of the skips
    unasked = (about_item(interview.data, item) for item in queue if f"item:{item}" not in answers)
    return next(unasked, None), interview.model.recommend(traits=traits, n=n, **known)["item"].tolist()


def _moved(before: list[str], after: list[str], name: Callable[[str], str]) -> str:
    """Rises and falls are among the items that stayed: one that only fills a gap has not risen."""
    was, now = [item for item in before if item in after], [item for item in after if item in before]
    changes = {
        "Entered": [item for item in after if item not in before],
        "Rose": [item for item in now if now.index(item) < was.index(item)],
        "Fell": [item for item in now if now.index(item) > was.index(item)],
        "Left": [item for item in before if item not in after],
    }
    said = [f"{change}: {', '.join(map(name, items))}." for change, items in changes.items() if items]
    return " ".join(said) or "The list shown did not change."
