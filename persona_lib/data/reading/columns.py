"""What a column means, judged by its name or by what the caller says."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

from persona_lib.errors import InputError, check_choice, some
from persona_lib.traits.scales import TRAITS

#: Columns by name, by pattern ("TIPI*"), by position from 1, or as a range of either ("1:40", "R1:C8").
Selection: TypeAlias = str | int | Iterable[str | int]
HEADER_ROWS = 30

_PEOPLE = "participant respondent person subject customer member listener visitor account reviewer"
_THINGS = "movie film track song artist album book game product article video image page content"
_MAKERS = "artist author director composer creator brand band singer performer writer"


def _ids(nouns: str, ending: str = "id") -> str:
    return " ".join(noun + ending for noun in nouns.split())


_TITLES = f"itemname itemtitle title {_ids(_THINGS, 'title')} {_ids(_THINGS, 'name')}"
# Each role's usual names, in lower case and without punctuation. An earlier group beats a later one.
_USUAL = {
    "user": [
        "userid uid useri iduser",
        "user users",
        _ids(_PEOPLE),
        f"{_PEOPLE} username pid token",
        "id",
        "responseid",
    ],
    "item": ["itemid iid iditem", "item items", f"{_ids(_THINGS)} isbn asin sku", _THINGS, _TITLES],
    "name": [f"{_TITLES} name label"],
    "rating": [f"rating ratings stars rate userrating {_ids(_THINGS, 'rating')}", "score overall"],
    "count": ["count counts plays playcount listens listencount views clicks", "weight frequency"],
    "liked": ["liked like likes islike isliked", "vote feedback reaction"],
    "value": ["value"],
    "time": ["timestamp tstamp datetime ts unixreviewtime", "date", "time"],
    "domain": ["domain"],
    "maker": [
        " ".join(_ids(_MAKERS, ending) for ending in ("", "s", "id", "name", "names")),
        "bookauthor year releaseyear releasedate publicationyear yearofpublication imdbid tmdbid trackuri",
    ],
    "about": ["age gender sex education birthyear income duration progress finished lastpage"],
    "openness": [
        "openness opennesstoexperience openmindedness",
        "o ope opn open sope sopn intellect imagination",
    ],
    "conscientiousness": ["conscientiousness", "c con csn cons consc scon conscientious"],
    "extraversion": ["extraversion extroversion", "e ext extr extra sext"],
    "agreeableness": ["agreeableness", "a agr agree sagr agreeable"],
    "neuroticism": ["neuroticism negativeemotionality", "n neu neur neuro sneu"],
    "emotional_stability": ["emotionalstability stability", "es est ems"],
}
_GROUPS = {role: [set(group.split()) for group in groups] for role, groups in _USUAL.items()}
_KNOWN = set().union(*(group for groups in _GROUPS.values() for group in groups))
_DECORATION = re.compile(r"^(bigfive|big5|b5|bfi\d*|tipi|(mini)?ipip\d*|trait|mean)|(score|mean|avg)$")
TRAIT_ROLES = (*TRAITS, "emotional_stability")
VALUE_ROLES = ("rating", "count", "liked", "value")


def plain(name: object) -> str:
    """A name without case, punctuation or a remark in brackets: "User ID" and "user_id" are one."""
    return re.sub(r"(?<=\w)\s*\(.*\)$|[\W_]", "", str(name).casefold())


def noun(name: str) -> str:
    """What a column is about: "track" for trackName and track_id, and nothing for item_id, user or title."""
    return next((word for word in f"{_THINGS} {_PEOPLE}".split() if plain(name).startswith(word)), "")


def listed(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


class Columns:
    """Finds each role's column. `named` maps a role to a column's name, or to several if files differ."""

    def __init__(self, named: Mapping[str, Any] | None = None) -> None:
        if not isinstance(named, Mapping | None):
            raise InputError(f"columns must be a mapping such as {{'user': 'listener'}}, not {named!r}.")
        self.named: dict[str, list[str]] = {}
        self.seen: dict[str, None] = {}
        for role, names in (named or {}).items():
            if role not in _USUAL and isinstance(names, str) and names in _USUAL:
                role, names = names, role  # written as for DataFrame.rename
            check_choice("role in columns", role, [*_USUAL, "questions", "category", "list", "ignore"])
            self.named.setdefault(role, []).extend(map(str, listed(names)))

    def ranked(self, role: str, names: Iterable[str]) -> list[list[str]]:
        """The columns that could fill a role, in groups from the best claim down."""
        names = list(names)
        declared = [_named(names, given) for given in self.named.get(role, [])]
        taken = {plain(given) for others in self.named.values() for given in others}
        keys = {name: key for name in names if (key := plain(name)) not in taken}
        if role in TRAIT_ROLES:
            keys = {name: _DECORATION.sub("", key) for name, key in keys.items()}
        usual = [[name for name in keys if keys[name] in group] for group in _GROUPS.get(role, [])]
        return [group for group in declared + usual if group]

    def candidates(self, role: str, names: Iterable[str]) -> list[str]:
        return [name for group in self.ranked(role, names) for name in group]

    def declares(self, role: str, name: str) -> bool:
        return plain(name) in map(plain, self.named.get(role, []))

    def roles(self, names: list[str]) -> set[str]:
        """The roles that a row of names would fill."""
        telling = _KNOWN | {plain(given) for others in self.named.values() for given in others}
        few = [name for name in names if {(key := plain(name)), _DECORATION.sub("", key)} & telling]
        return {role for role in _USUAL if few and self.ranked(role, few)}

    def find_header(self, rows: list[list[str]]) -> tuple[int, tuple[int, int]]:
        """The place of the row that is most like a header, and its merit: known names first, then width."""
        merits = []
        for row in rows or [[]]:
            width = sum(bool(cell.strip()) for cell in row[1:])
            roles = self.roles(list(map(untyped, set(row)))) if width else set()
            # One cell such as "Agree" or "c" is no sign of a trait's column; four are.
            merits.append((len(roles & {"user", "item"}) + (len(roles & set(TRAIT_ROLES)) >= 4), width))
        # A title is far narrower than the table. Below the first row that is not, a known name is only an id.
        widest = max(width for _, width in merits)
        first = next(place for place, (_, width) in enumerate(merits) if width >= widest or width > 9)
        best = max(merits if max(merits)[0] >= 2 else merits[: first + 1])
        return merits.index(best), best

    def check_all_found(self) -> None:
        """Refuse a name that was in none of the tables, as a usual name may have stood in for it."""
        seen = {plain(name) for name in self.seen}
        for role, names in self.named.items():
            if missing := [name for name in names if plain(name) not in seen]:
                raise InputError(
                    f"columns gives {some(missing)} for {role}, and no file has such a column. "
                    f"The columns are {some(self.seen, most=20)}."
                )


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column \d+|Unnamed: \d+", name) is not None


def untyped(name: str) -> str:
    """RecBole writes a column's type after its name."""
    return re.sub(r":(token|float)(_seq)?$", "", name)


def _named(names: list[str], given: str) -> list[str]:
    return [given] if given in names else [name for name in names if plain(name) == plain(given)]


def select(names: list[str], selection: Selection, what: str) -> list[str]:
    """The chosen columns, once each. Text that is a column's very name means that column."""

    def place(end: str) -> int:
        found = [] if end.isdecimal() else _named(names, end)
        if end.isdecimal() and 1 <= int(end) <= len(names):
            return int(end) - 1
        if end.isdecimal() and end in names:
            raise InputError(f"In {what}, {end} is a position. List the columns' names as text: ['{end}'].")
        if len(found) != 1:
            check_choice(f"column in {what} (there are {len(names):,}, counted from 1):", end, names)
        return names.index(found[0])

    chosen, known = [], set(names)
    for part in listed(selection):
        text = str(part).strip()
        pattern = text.casefold().replace("[", "[[]")  # survey tools put brackets in names
        matches = (name for name in names if fnmatchcase(name.casefold(), pattern))
        if isinstance(part, str) and part in known:
            chosen.append(part)
        elif {"*", "?"} & set(text) and (found := list(matches)):
            chosen += found
        elif "," in text:
            chosen += select(names, [piece.strip() for piece in text.split(",")], what)
        elif ":" in text and "*" not in text:
            first, last = map(place, text.split(":", 1))
            chosen += names[min(first, last) : max(first, last) + 1]
        else:
            chosen.append(names[place(text)])
    return list(dict.fromkeys(chosen))
