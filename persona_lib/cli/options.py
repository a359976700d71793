"""The command's arguments."""

import argparse
import re
from pathlib import Path
from typing import Any

_COMMA = re.compile(",(?! )")  # one before a space is part of a label
_YES_NO = {"yes": True, "no": False}
_QUESTIONNAIRES = "tipi, bfi-10, bfi-44, bfi-2, bfi-2-s, mini-ipip, ipip-50"  # --help imports no pandas


class _Pairs(argparse.Action):
    """Gathers repeated NAME=VALUE options into a mapping. A name that is repeated gets a list."""

    def __call__(self, parser: Any, options: Any, text: Any, option: Any = None) -> None:
        name, _, value = text.partition("=")
        pairs = getattr(options, self.dest) or {}
        if not name or not value or (name in pairs and self.dest != "columns"):
            parser.error(f"{option} takes {self.metavar}, each name once, not {text!r}")
        values = _COMMA.split(value) if name in ("ignore", "category", "list") else [value]
        pairs[name] = [*pairs.get(name, []), *values] if self.dest == "columns" else value
        setattr(options, self.dest, pairs)


class _ByTable(argparse.Action):
    """Gathers VALUE, and TABLE=VALUE for one table alone, into a mapping. Commas part a list's values."""

    def __call__(self, parser: Any, options: Any, words: Any, option: Any = None) -> None:
        tables = getattr(options, self.dest) or {}
        for word in words if self.nargs else [words]:
            table, value = word.split("=", 1) if "=" in word[1:] else ("all", word)
            if self.dest == "header" and value in _YES_NO:
                tables[table] = _YES_NO[value]
            else:
                tables[table] = [*tables.get(table, []), *_COMMA.split(value)] if self.nargs else value
        setattr(options, self.dest, tables)


class _Version(argparse.Action):
    """argparse's own action needs the number in advance, and looking it up would slow every command."""

    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"persona {version('persona-lib')}")
        parser.exit()


def _add_model(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", help="such as the model.npz that study writes")
    own = "a class of your own that the model needs"
    command.add_argument(
        "--class", action="append", default=[], dest="classes", metavar="MODULE:CLASS", help=own
    )


def _yes_or_no(text: str) -> bool:
    if text not in _YES_NO:
        raise argparse.ArgumentTypeError("give yes or no")
    return _YES_NO[text]


def _add_reading_options(command: argparse.ArgumentParser, usual_scale: str) -> Any:
    add = command.add_argument_group("how to read the files").add_argument
    scale: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("LOW", "HIGH")}
    columns: dict[str, Any] = {"nargs": "+", "metavar": "COLUMNS"}
    add("--trait-scale", **scale, help=f"the lowest and highest possible score (default: {usual_scale})")
    add("--trait-names", **columns, help="the scores, if they are not the Big Five")
    add("--questionnaire", metavar="NAME", help=f"score answers: {_QUESTIONNAIRES}, or a file with your key")
    add("--questions", **columns, help="the answers, such as 'TIPI*' or 21:30")
    add("--already-reversed", nargs="+", type=int, metavar="N", help="questions that were reversed before")
    add("--check", type=_yes_or_no, metavar="yes|no", help="refuse implausible answers (default: yes)")
    add("--kind", choices=["likes", "counts", "ratings"], help="what the values are, if that is not evident")
    add("--rating-scale", **scale, help="the lowest and highest possible rating")
    add("--threshold", type=float, metavar="X", help="a rating or count of X or more is a like")
    add("--layout", choices=["long", "wide"], help="a row per like, or a column per item")
    add("--column", action=_Pairs, dest="columns", metavar="ROLE=NAME", help="such as user=listener")
    add("--source", action=_Pairs, dest="sources", metavar="DOMAIN=FILE", help="likes in another domain")
    add("--missing", action=_ByTable, nargs="+", metavar="CODE", help="no value, such as -99 or traits=0")
    add("--header", action=_ByTable, nargs="+", metavar="NAME", help="names for a file without; or yes, no")
    add("--sheet", action=_ByTable, metavar="NAME", help="in a workbook, such as Log or traits=Survey")
    add("--encoding", action=_ByTable, metavar="NAME", help="of text, such as cp1252 or likes=cp1251")
    add("--quotes", action=_ByTable, metavar="csv|text", help="whether quotation marks enclose cells")
    return add


def command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="persona", description="What does knowing a new user's personality buy a recommender?"
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version"
    )
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    study = command("study", "find out what to ask a newcomer and whether personality helps, in a report")
    study.add_argument(
        "likes", help="likes, counts or ratings; with --items, a survey export with a row per person"
    )
    study.add_argument("--traits", metavar="FILE", help="scores or answers, a row per user")
    study.add_argument(
        "--items", nargs="+", metavar="COLUMNS", help="a survey's ratings or check-list, such as 1:40"
    )
    study.add_argument("--attributes", nargs="+", metavar="COLUMNS", help="such as age gender, or one file")
    study.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder for the results")
    study.add_argument("--seed", type=int, metavar="N", help="default: 0")
    study.add_argument("--max-size", type=int, metavar="N", help="the most likes to reveal (default: 10)")
    study.add_argument("--min-likes", type=int, metavar="N", help="for a test user (default: 20 if possible)")
    add = _add_reading_options(study, "1 5")
    add("--item-names", metavar="FILE", help="a table of items and their names")
    add("--item-attributes", metavar="FILE", help="a catalogue, with columns such as item, artist and genre")
    add("--target", metavar="DOMAIN", help="the domain to recommend in, if the file has several")

    recommend = command("recommend", "make lists for newcomers from a saved model")
    _add_model(recommend)
    recommend.add_argument(
        "traits", nargs="?", help="the newcomers' scores, answers or attributes, a row each"
    )
    recommend.add_argument("--attributes", metavar="FILE", help="their attributes, if in a file of their own")
    recommend.add_argument("--likes", metavar="FILE", help="their likes, counts or ratings so far")
    recommend.add_argument("-n", type=int, default=10, help="items per list (default: 10)")
    recommend.add_argument("--out", type=Path, metavar="FILE", help="a new CSV file (default: print it)")
    _add_reading_options(recommend, "the model's")

    interview = command("interview", "answer a saved model's questions, and get a list")
    _add_model(interview)
    add = interview.add_argument
    add("--questions", type=int, default=5, metavar="N", help="the most to ask (default: 5)")
    add("-n", type=int, default=10, help="items in the list (default: 10)")
    add("--cost", action=_Pairs, dest="costs", metavar="NAME=X", help="such as attributes=3 (default: 1)")
    names = "never ask about: items, groups, questionnaire, attributes, one attribute or a question's id"
    add("--exclude", action="extend", nargs="+", default=[], metavar="NAME", help=names)
    add("--form", action="store_true", help="print one fixed form for everybody, and stop")

    run = command("run", "run notebooks over a grid of parameters, or resume such a sweep")
    run.add_argument("sweep", type=Path, help="a YAML file of notebooks, parameters and seeds")
    run.add_argument("--out", type=Path, metavar="DIR", help="default: build/ and the sweep's name")
    where = run.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: one per core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")

    init = command("init", "copy out the notebooks and example files")
    init.add_argument("folder", type=Path, help="where to put them; nothing there is replaced")
    return parser
