"""The second step, for a table with a row per person: their scores or answers, and their attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from persona_lib.data.attributes import is_category
from persona_lib.data.reading.columns import TRAIT_ROLES, is_unnamed, listed
from persona_lib.data.reading.table import Table, as_dates, as_numbers, cell_text
from persona_lib.errors import InputError, check_choice, check_whole, option, some
from persona_lib.traits import answers, questionnaires
from persona_lib.traits.questionnaires import Form, Questionnaire
from persona_lib.traits.scales import PAPER_SCALE, TRAITS, Scale, check_scale
from persona_lib.traits.structure import misfit

_GAPS = answers.NO_VALUE - {"none", "prefer not to say"}  # of an attribute, those two are answers
_DATE_LIKE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b"
_OVERRIDE = "If you are sure that all is as it should be, give {}."


@dataclass
class People:
    """What is known of people, indexed by user. The fields are those of `build_dataset`."""

    traits: pd.DataFrame | None = None
    trait_scale: Scale = PAPER_SCALE
    attributes: pd.DataFrame | None = None
    answers: pd.DataFrame | None = None
    questionnaire: Questionnaire | None = None


def find_people(table: Table, by_position: bool = False) -> None:
    """Settle whose each row is. Bare row numbers match no other table's ids, unless `by_position`."""
    table.drop_extra_headers()
    table.user = named = table.find("user")
    if named is None and is_unnamed(first := table.cells.columns[0]):
        table.user = first
    elif named is None and table.row_labels is None:
        raise table.lacks("user", f". {table.no_header()}")
    if named is None and not by_position:
        ids = list(table.ids(table.user)[:100])
        if ids in ([str(start + n) for n in range(len(ids))] for start in ((0, 1) if table.user else (0,))):
            raise table.lacks("user", ". Row numbers are taken for ids only if they are named 'user'")
    table.drop_headers_and_totals(table.user)
    table.keep(table.ids(table.user).notna().to_numpy(), "rows without a user")
    if table.cells.empty:
        raise table.lacks("user", f". {table.user!r} is empty")
    table.used.add(table.user or "")


def number_people(table: Table) -> None:
    """In one export, a row is a person. Its number stands in for an id that is not there."""
    rows, columns = table.cells.index, table.settings.columns
    numbers = pd.Series(range(1, len(rows) + 1), rows).astype(str)
    if columns.declares("user", "row") and "row" not in table.cells:
        table.cells["row"], columns.seen["row"] = numbers, None
    if user := table.find("user"):
        table.cells[user] = table.ids(user).astype(str).fillna("row " + numbers)
        if table.cells[user].duplicated().mean() > 0.25 and not columns.declares("user", user):
            raise table.tie("user", [user, "row"])
        find_people(table)
    else:
        table.drop_headers_and_totals(table.cells.columns[0])
        if table.row_labels is None or table.row_labels.dtype.kind == "i" or not table.row_labels.is_unique:
            table.row_labels = numbers


def by_user(table: Table, values: pd.DataFrame) -> pd.DataFrame:
    """A row per user, in the table's order. Rows for one person merge if they agree."""
    users = table.ids(table.user).astype(str).rename("user")
    if users.is_unique:
        return values.set_axis(pd.Index(users))
    people = values.round(9).groupby(users, sort=False)
    if (differs := people.nunique() > 1).any(axis=None):
        user = differs.any(axis=1).idxmax()
        rows = values.loc[users == user, name := differs.loc[user].idxmax()].dropna().drop_duplicates().index
        raise table.error(
            f"rows {rows[0]} and {rows[1]} conflict: they give user {user!r} different values for {name}. "
            f"Keep one row per person, or name the ids with {option('columns', {'user': 'its name'})}."
        )
    if not any("rows that agree" in note for note in table.notes):
        table.tally("repeated rows that agree, merged", len(values) - people.ngroups)
    return values.groupby(users, sort=False).first()


def traits_in(table: Table, trait_scale: Sequence[float] | None, questionnaire: Form | None) -> People:
    """Scores on their declared scale, or answers and the scores that a questionnaire's key makes of them."""
    given, scale = table.settings.given, None if trait_scale is None else check_scale(trait_scale)
    if questionnaire is None:
        if needless := given.keys() & {"questions", "already_reversed"}:
            raise InputError(f"{option(min(needless))} is for answers. Name their {option('questionnaire')}.")
        scores, scale = _scores(table, scale)
        people = People(traits := by_user(table, scores), scale)
    else:
        form = questionnaires.questionnaire_named(questionnaire)
        if scale not in (None, form.scale):
            raise table.error(
                f"answers are scored on {_span(form.scale)}. Leave {option('trait_scale')} out."
            )
        said, wanted = by_user(table, _answers(table, form)), listed(given.get("trait_names"))
        for name in wanted:
            check_choice("trait of the questionnaire", name, form.keys)
        traits = questionnaires.score_questionnaire(said, form)[wanted or list(form.keys)]
        people = People(traits, form.scale, answers=said, questionnaire=form)
    if traits.isna().all(axis=None):
        raise table.error("no user has a score. Check that this is the file of traits.")
    if empty := list(traits.columns[traits.isna().all()]):
        table.note(f"nobody has a score for {some(empty)}.")
    size = f"{len(table.cells):,} rows and {len(traits):,} users"
    table.notes.insert(0, f"{table.label}: {size}, on {_span(people.trait_scale)}.")
    return people


def _span(scale: Scale) -> str:
    return f"{scale[0]:g}–{scale[1]:g}"


def _score_columns(table: Table) -> dict[str, str]:
    """Each trait's column. One of the Big Five may go by any of its usual names."""
    found, named = dict[str, str](), table.settings.columns.named
    for wanted in listed(table.settings.given.get("trait_names", TRAITS)):
        if wanted not in TRAITS:
            found |= {name: name for name in table.claim(wanted, "trait_names")}
            continue
        turned = wanted == "neuroticism" and (not table.find(wanted) or "emotional_stability" in named)
        if (name := table.find("emotional_stability" if turned else wanted)) is None:
            raise table.lacks(
                wanted,
                f". For scales other than the Big Five, list their columns with {option('trait_names')}. If "
                f"these are answers, give the {option('questionnaire')}, such as tipi or bfi-44",
            )
        found[f"-{wanted}" if turned else wanted] = name
    table.used.update(found.values())
    return found


def _scores(table: Table, scale: Scale | None) -> tuple[pd.DataFrame, Scale]:
    found = _score_columns(table)
    values = table.numbers(names := list(found.values()))
    known = values[~np.isnan(values)]
    seen = f" They run from {known.min():g} to {known.max():g}." if known.size else ""
    give = f"Give the lowest and the highest possible score, such as {option('trait_scale', (1, 5))}."
    if scale is None:
        raise table.error(f"the scale of the scores is never guessed.{seen} {give}")
    fault = f"is outside the scale {_span(scale)}. Correct it, or give the right {option('trait_scale')}."
    table.refuse((values < scale[0]) | (values > scale[1]), names, fault)
    are_enough = len(values) >= 10 and known.size >= 30
    if table.settings.check and are_enough and 0 < np.ptp(known) <= np.ptp(scale) / 5:
        override = _OVERRIDE.format(option("check", False))
        raise table.error(f"the scores fill only a sliver of {_span(scale)}.{seen} {give} {override}")
    scores = pd.DataFrame(values, table.cells.index, list(found))
    if "-neuroticism" in scores:
        scores["neuroticism"] = (sum(scale) - scores.pop("-neuroticism")).clip(*scale)
        table.note(f"{found['-neuroticism']!r} was reversed into neuroticism.")
    return scores[list(TRAITS)] if set(scores) == set(TRAITS) else scores, scale


def _question_columns(table: Table, form: Questionnaire) -> list[str]:
    given = table.settings.given.get("questions", table.settings.columns.named.get("questions"))
    if given is None:
        roles = ("user", "about", "ignore", *TRAIT_ROLES)
        others = {name for role in roles for name in table.candidates(role)}
        names = [name for name in table.free if name not in others]
    elif len(names := table.claim(given, "questions")) != form.questions:
        gives = f"{option('questions')} gives {len(names)}: {some(names)}"
        raise table.error(f"the questionnaire has {form.questions} questions, and {gives}.")
    try:
        if len(listed(given)) == form.questions or str(given).count(",") == form.questions - 1:
            # Listed one by one, so in order, unless they were sorted as text: q1, q10, q2.
            if names == sorted(names) and len({name.rstrip("0123456789") for name in names}) == 1:
                names.sort(key=len)
            return list(map(str, answers.by_trait(names, form.keys) or names))
        return list(map(str, answers.question_columns(table.cells[names], form.keys, form.points)))
    except InputError as error:
        raise table.error(str(error)) from None


def _labelled_text(table: Table, names: list[str], points: int) -> pd.DataFrame:
    """The cells as text, with SPSS and Stata labels. A label for every point overrules the codes."""
    codes, text = table.text(names)
    cells = pd.DataFrame(text.to_numpy()[codes], table.cells.index, names)
    for name in table.labels.keys() & set(names):
        labels = table.labels[name].items()
        said = {cell_text(code): label for code, label in labels if answers.label_step(label) is not None}
        if not len(said) == len({answers.answer_value(label, points) for label in said.values()}) == points:
            said = {code: f"{code} - {label}" for code, label in said.items() if answers.label_step(label)}
        cells[name] = cells[name].replace(said)
    return cells


def _answers(table: Table, form: Questionnaire) -> pd.DataFrame:
    table.used.update(names := _question_columns(table, form))
    cells = _labelled_text(table, names, form.points)
    read = {cell: answers.answer_value(cell, form.points) for cell in pd.unique(cells.to_numpy().ravel())}
    fault = f"is not an answer from 1 to {form.points}, or a label such as 'Agree strongly'. Correct it."
    if "0" in read and form.points not in read.values():
        fault += f" No answer is {form.points}, so they may be numbered from 0: then add 1 to each."
    table.refuse(cells.isin([cell for cell in read if read[cell] is None]).to_numpy(), names, fault)
    try:
        values = answers.answer_values(cells, form.points)
    except InputError as error:
        raise table.error(str(error)) from None
    for number in set(listed(table.settings.given.get("already_reversed"))):
        place = check_whole(f"Each of {option('already_reversed')}", number, 1, form.questions) - 1
        values[:, place] = form.points + 1 - values[:, place]
    if table.settings.check and (fault := misfit(values, form, _beside(table, names, form.points))):
        raise table.error(
            f"the answers in {names[0]!r} to {names[-1]!r} do not fit the key: {fault}. "
            + _OVERRIDE.format(option("check", False))
        )
    table.note(f"scored by the key of {form.credit}, from the columns {names[0]!r} to {names[-1]!r}.")
    table.tally("questions left unanswered", np.isnan(values).sum())
    return pd.DataFrame(values, table.cells.index, [f"q{n + 1}" for n in range(form.questions)])


def _beside(table: Table, names: list[str], points: int) -> np.ndarray:
    """The answers, if any, in the column before the first question and the one after the last."""
    beside, columns = np.full((len(table.cells), 2), np.nan), table.cells.columns
    for side, place in enumerate((columns.get_loc(names[0]) - 1, columns.get_loc(names[-1]) + 1)):
        if 0 <= place < len(columns) and columns[place] not in names:
            codes, text = table.text([columns[place]], len(beside))
            if len(text) < 50:
                beside[:, side] = np.array([answers.answer_value(cell, points) for cell in text], float)[
                    codes[:, 0]
                ]
    return beside


def attributes_in(
    table: Table, names: list[str] | None = None, like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The named columns, or all that describe people, as numbers, dates or categories, typed `like` those."""
    table, columns = replace(table, holds="attributes"), {}
    others = {*table.candidates("user"), *table.candidates("ignore"), *filter(is_unnamed, table.free)}
    for name in [name for name in table.free if name not in others] if names is None else names:
        if (column := typed_attribute(table, name, None if like is None else like[name])) is not None:
            columns[name] = column
        elif names is not None:
            remedy = f"Leave it out of {option('attributes')}."
            raise table.error(f"this text differs for almost everyone, as names do. {remedy}", name)
    if not columns:
        raise table.error("no column holds an attribute, such as age or gender.")
    table.used.update(columns)
    kinds = {"f": "numbers", "M": "dates", "O": "categories"}
    described = (f"{name!r} ({kinds[column.dtype.kind]})" for name, column in columns.items())
    table.note(f"attributes: {', '.join(described)}.")
    return by_user(table, pd.DataFrame(columns))


def typed_attribute(table: Table, name: str, like: pd.Series | None) -> pd.Series | None:
    codes, text = table.text([name])
    codes, text = codes[:, 0], text.mask(text.str.lower().isin(_GAPS), "")
    people = np.bincount(codes % len(text), minlength=len(text)) * (text != "").to_numpy(bool)
    labels = {cell_text(code): label for code, label in table.labels.get(name, {}).items()}
    numbers = as_numbers(text.str.replace(r"(\d)[.,\s'’](\d{3})", r"\1\2", regex=True))
    dates = as_dates(text.where(np.isnan(as_numbers(text)), ""))
    declared = table.settings.columns.declares("category", name) or is_category(table.cells[name])
    is_date = (dates.notna() | text.str.match(_DATE_LIKE)).to_numpy(bool)
    if like is not None:
        kind = like.dtype.kind
    elif declared or (labels and text[people > 0].isin(labels).all()):
        kind = "O"
    else:
        shares = {"M": people[is_date].sum(), "f": people[np.isfinite(numbers)].sum()}
        kind = next((kind for kind, count in shares.items() if 2 * count > people.sum()), "O")
    as_category = f"For categories, give {option('columns', {'category': name})}."
    if kind == "M":
        fault = f"is not a date, or could be two. Write it as in 1990-01-31. {as_category}"
        table.refuse((dates.isna().to_numpy() & (people > 0))[codes], [name], fault)
        return pd.Series(dates.array[codes], table.cells.index)
    if kind == "f":
        words = np.isnan(numbers) & ~text.str.lower().isin(answers.NO_VALUE).to_numpy(bool)
        table.refuse(words[codes], [name], f"is not a number, as most here are. Correct it. {as_category}")
        values = table.numbers([name], counts=True)[:, 0]
        if table.settings.check and like is None:
            fault = f"looks like a code, not a value. {_OVERRIDE.format(option('check', False))}"
            table.refuse(np.isin(values, _codes_among(np.unique(values[np.isfinite(values)]))), [name], fault)
        return pd.Series(values, table.cells.index)
    if like is None and not declared and people.sum() >= 10 and (people == 1).sum() > people.sum() / 2:
        return None
    text = text.replace(labels).mask(text == "").astype(str)
    commonest = text.iloc[np.argsort(-people, kind="stable")].groupby(text.str.casefold()).transform("first")
    return pd.Series(pd.Categorical(commonest.reindex(text.index).to_numpy()[codes]), table.cells.index)


def _codes_among(distinct: np.ndarray) -> np.ndarray:
    """A few negative whole numbers below many others, or a 999 far above them, stand for no answer."""
    negative = distinct[distinct < 0]
    is_centred = -distinct.max(initial=0) in negative  # as on a scale from −3 to 3
    is_rare = len(negative) <= min(5, len(distinct) / 3) and (negative % 1 == 0).all() and not is_centred
    is_far = len(distinct) > 1 and distinct[-1] in (999, 9999) and distinct[-1] > 3 * distinct[-2]
    return np.append(negative if is_rare else [], distinct[-1:] if is_far else [])
