"""`persona interview`: a saved model's questions, in a terminal."""

import io
import re
import sys
from collections.abc import Mapping, Sequence

from persona_lib.cli.saved import open_saved
from persona_lib.elicitation.adaptive import AdaptiveInterview
from persona_lib.errors import InputError, check_whole
from persona_lib.models.persona.model import PersonaRecommender
from persona_lib.onboarding.interview import Interview
from persona_lib.onboarding.questions import SKIP, Question

_UNDO, _QUIT = "undo", "quit"
# What could move the cursor, break a line or turn the text around.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def main(
    model: str,
    questions: int,
    n: int,
    costs: Mapping[str, str] | None,
    exclude: Sequence[str],
    form: bool,
    classes: Sequence[str],
) -> int:
    check_whole("--questions", questions, 0, 1000)
    check_whole("-n", n, least=1)
    prices = {name: _cost(name, text) for name, text in (costs or {}).items()}
    interview = _open(model, classes)
    # What the model's owner ruled out stays ruled out.
    interview = interview.asking({**(interview.costs or {}), **prices}, [*interview.exclude, *exclude])
    if form:
        fixed = interview.form(questions)
        for number, question in enumerate(fixed, 1):
            _say(f"{number}. {question.text}", f"   Answer: {_options(question)}", f"   Id: {question.id}")
        if len(fixed) < questions:
            _say(_nothing_left(len(fixed)))
        return 0
    best = interview.list_for(_converse(interview, questions), n)["name"]
    _say("", "Your list:" if len(best) else "There is no item left to list.")
    _say(*(f"{rank:3}. {name}" for rank, name in enumerate(best, 1)))
    return 0


def _cost(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"The cost of {name} must be a number, not {text!r}.") from None


def _open(path: str, classes: Sequence[str]) -> Interview:
    saved = open_saved(path, classes)
    model = saved.model if isinstance(saved, AdaptiveInterview) else saved
    if not isinstance(model, PersonaRecommender):
        raise InputError(
            f"{path} holds a {type(saved).__name__}, which cannot interview. Give a study's model.npz, "
            "or a saved Interview or PersonaRecommender."
        )
    interview = Interview.of(model)
    if interview is not model and model.data.users.empty:
        print(
            "This model was saved without its users, so it can only ask about items. "
            "A saved Interview can ask every kind of question.",
            file=sys.stderr,
        )
    return interview


def _converse(interview: Interview, most: int) -> dict[str, str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    answers: dict[str, str] = {}
    if most and interview.next_question():
        _say("Type an answer, its first letter or its number. You can also skip (Enter), undo or quit.")
    while len(answers) < most:
        if not (question := interview.next_question(answers)):
            _say("", _nothing_left(len(answers)))
            break
        _say("", f"Question {len(answers) + 1} of {most}: {question.text}", f"  {_options(question)}")
        try:
            answer, is_command = _meant(_read(), question)
            if not is_command:
                interview.list_for(answers | {question.id: answer}, 1)  # refuses a bad number or date
        except InputError as error:
            _say(str(error))
            continue
        if not is_command or answer == SKIP:
            answers[question.id] = answer
        elif answer == _QUIT:
            break
        elif answers:
            answers.popitem()
        else:
            _say("There is nothing to undo.")
    return answers


def _read() -> str | None:
    print("> ", end="", flush=True)
    line = sys.stdin.readline()
    typed = line.lstrip("\N{BYTE ORDER MARK}").strip()
    if not (line and sys.stdin.isatty()):  # no terminal has echoed it
        _say(typed)
    return typed if line else None


def _meant(typed: str | None, question: Question) -> tuple[str, bool]:
    """An answer or a command, and whether it is a command. An option that is spelt like a command wins."""
    if not typed:
        return _QUIT if typed is None else SKIP, True
    if typed in question.options:
        return typed, False
    words = {command: (command, True) for command in (SKIP, _UNDO, _QUIT)}
    words |= {option.strip().casefold(): (option, False) for option in question.options}
    numbers = {number: (option, False) for number, option in _numbered(question).items()}
    if exact := (words | numbers).get(
        word := typed.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    ):
        return exact
    begun = [meant for whole, meant in words.items() if word[0].isalpha() and whole.startswith(word)]
    if len(begun) == 1:
        return begun[0]
    if begun:
        raise InputError(f"That could be {' or '.join(text for text, _ in begun)}. Type more of it.")
    if question.options:
        raise InputError("That is not one of the options. You can also skip, undo or quit.")
    return typed, False


def _numbered(question: Question) -> dict[str, str]:
    """Options that are numbers themselves get no others, so that "2" has one meaning."""
    if any(option.strip().isdigit() for option in question.options):
        return {}
    return {str(number): option for number, option in enumerate(question.options, 1)}


def _options(question: Question) -> str:
    numbered = [f"[{number}] {option}" for number, option in _numbered(question).items()]
    return "  ".join(numbered) or " / ".join(question.options) or "(type it in)"


def _nothing_left(asked: int) -> str:
    return f"No {'further ' * bool(asked)}answer could change the list, so there is nothing to ask."


def _say(*lines: str) -> None:
    """Names come from people's files, so a control character is shown as its escape."""
    for line in lines:
        print(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], line))
