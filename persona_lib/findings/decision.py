"""The report's answers in plain words: what to ask a newcomer, and which model to ship."""

import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.attributes import SMALLEST_GROUP
from persona_lib.findings.verdict import FEWEST_TO_RULE_OUT
from persona_lib.findings.wording import in_words
from persona_lib.onboarding.interview import Interview
from persona_lib.statistics.curves import RELATIVE_MARGIN
from persona_lib.statistics.paired import ratio_interval
from persona_lib.studies.onboarding import OnboardingStudy
from persona_lib.studies.results import Study

_NAMED = {
    "items": "whether they like “{}”",
    "groups": "whether they like anything in {}",
    "attributes": "their {}",
}


def by_how_much(test: pd.Series) -> str:
    """One row of paired tests as "12% (likely between 9% and 15%)", to a decimal where it is small."""
    value, low, high = (
        f"{end - 1:z.{int(abs(test['ratio'] - 1) < 0.1)}%}".replace("-", "−")
        for end in test.filter(like="ratio")
    )
    return (
        f"{value} (likely between {low} and {high})"
        if test["ratio_high"] < float("inf")
        else f"{value} (too noisy to bound)"
    )


def _is_clear(study: OnboardingStudy, plan: str, questions: int, other: str, its_questions: int) -> bool:
    """Whether the first is shown to be ahead. A small lead must also hold across the folds.

    Pairing by user misses the luck of training, by which a useless answer can nudge everyone's list alike.
    """
    test = study.against(plan, questions, other, its_questions)
    curves = study.curve(plan).iloc[:, questions], study.curve(other).iloc[:, its_questions]
    first, second = (curve.groupby(study.fold_of_user).sum().to_numpy() for curve in curves)
    _, low, _ = ratio_interval(first, second, share=1 / len(first) + 1 / (len(first) - 1))
    return bool(test["ratio_low"] > 1 + (0 if low > 1 else RELATIVE_MARGIN / 2))


def what_to_ask(study: OnboardingStudy, interview: Interview) -> list[str]:
    """What to ask, what that gains, and what a questionnaire would add to it.

    The questionnaire is left out of the advice unless letting it compete clearly does better.
    """
    count, has_traits = study.settings["questions"], "personality last" in study.names
    plan, exclude = ("personality last", ["questionnaire"]) if has_traits else ("anything", [])
    if has_traits and _is_clear(study, "anything", count, plan, count):
        plan, exclude = "anything", []
    gain, data = study.against(plan, count, plan, 0), interview.data
    rare = data.items[
        matrices.column_sizes(data.likes) < SMALLEST_GROUP
    ]  # naming one could single out its fans
    form = interview.asking(interview.costs, [*interview.exclude, *exclude, *("item:" + rare)]).form(count)
    better = "A better list has more of what the person likes, nearer its top."
    if _is_clear(study, plan, count, plan, 0) and form:
        names = [_NAMED.get(question.kind, "{}").format(question.name) for question in form]
        lines = [
            f"Ask {count} questions, and begin with {names[0]}.",
            f"That makes a newcomer's first list better by {by_how_much(gain)} than asking nothing. {better}",
            "Each answer decides the next question. Where everybody must get the same form, ask "
            f"{in_words(names)}.",
        ]
        if data.answers is None and any(question.kind == "questionnaire" for question in form):
            lines[-1] += " Each score counts as one question here, though it takes several to measure one."
    else:
        is_ruled_out = gain["ratio_high"] < 1 + RELATIVE_MARGIN and len(study.users) >= FEWEST_TO_RULE_OUT
        lines = [
            "Ask nothing, and show the most popular items."
            if is_ruled_out
            else "This data cannot tell what to ask. Until there is more, show the most popular items.",
            f"The best {count} questions change a newcomer's first list by {by_how_much(gain)}. {better}",
        ]
    if not has_traits:
        return [*lines, "What a personality questionnaire would add is not known, as no scores were given."]
    added = study.against("personality last", -1, "personality last", count)
    if _is_clear(study, "personality last", -1, "personality last", count):
        end = "." if added["ratio"] >= 1 + RELATIVE_MARGIN else ", which is real but small."
    else:
        end = ", which may be luck."
    others = "them" if exclude else f"the best {count} other questions"
    length = "" if data.answers is None else f" of {data.answers.shape[1]} questions"
    return [
        *lines,
        f"After {others}, the whole personality questionnaire{length} would add {by_how_much(added)}{end}",
    ]


def plan_table(study: OnboardingStudy) -> pd.DataFrame:
    """Each plan after its last question, laid out for reading."""
    names = {
        "personality last": "the best of the others, then personality",
        "questionnaire": "personality only",
    }
    names |= {"items": "items only", "attributes": "attributes only", "fixed form": "one form for everybody"}
    rows = {"nothing": (0, f"{study.curve(study.names[0])[0].mean():.3f}", "")}
    for plan in study.names:
        test = study.against(plan, -1, plan, 0)
        rows[names.get(plan, plan)] = (
            study.curve(plan).shape[1] - 1,
            f"{test['first']:.3f}",
            by_how_much(test),
        )
    return pd.DataFrame(rows.values(), list(rows), ["questions", f"MAP@{study.settings['n']}", "gain"])


def best_plan(study: OnboardingStudy) -> str:
    """Which single kind of question does the most, and what is gained by mixing kinds and by adapting."""
    count = study.settings["questions"]
    kinds = [plan for plan in ("items", "questionnaire", "attributes") if plan in study.names]
    ends = {plan: min(count, study.curve(plan).shape[1] - 1) for plan in kinds}
    best = max(kinds, key=lambda plan: study.curve(plan)[ends[plan]].mean())
    about = {"items": "items", "questionnaire": "personality", "attributes": "attributes"}[best]
    mixed, fixed = (
        study.against("anything", count, best, ends[best]),
        study.against("fixed form", count, "anything", count),
    )
    if not _is_clear(study, best, ends[best], best, 0):
        return "No single kind of question is shown to improve the list."
    return (
        f"Questions about {about} do the most. Choosing among all kinds changes that by "
        f"{by_how_much(mixed)}, and giving everybody the same form changes it by {by_how_much(fixed)}."
    )


def model_to_ship(study: Study, ours: str, popular: str) -> str:
    """Ours, which can also interview, unless another is clearly better or none clearly beats popularity."""

    def lead(first: str, second: str) -> pd.Series:
        return study.compare_overall([(first, second)], study.sizes).iloc[0]

    models = [name for name in study.names if name != popular]
    if not (winners := [name for name in models if lead(name, popular)["low"] > 0]):
        return "Ship the most popular list: on this data, no model is clearly better."
    best = max(winners, key=lambda name: lead(name, popular)["first"])
    best = ours if ours in winners and not lead(best, ours)["low"] > 0 else best
    rest = [f" It differs from {name} by {by_how_much(lead(best, name))}." for name in models if name != best]
    gain = by_how_much(lead(best, popular))
    return f"Ship {best}: over these stages, it beats the most popular list by {gain}.{''.join(rest)}"
