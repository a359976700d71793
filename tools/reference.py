"""Write docs/reference.md from the docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path

import persona_lib

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
OPENING = """# Reference

Every name that `import persona_lib as persona` gives, and then its modules, such as `persona.plots`.
`python tools/reference.py` writes this page from the docstrings.
"""
SECTIONS = {
    "traits": "Traits",
    "data": "Data",
    "datasets": "Data",
    "models": "Models",
    "elicitation": "Strategies",
    "onboarding": "The interview",
    "statistics": "Statistics",
    "studies": "Studies",
    "findings": "Findings",
}
RESULTS = (Exception, persona_lib.studies.Results, persona_lib.Boundary, persona_lib.Verdict)


def signature(name, thing):
    """The call without its type annotations, wrapped to fit a page."""
    call = inspect.signature(thing)
    kept = [p.replace(annotation=p.empty) for p in call.parameters.values() if p.name != "self"]
    text = name + str(call.replace(parameters=kept, return_annotation=call.empty))
    text = re.sub(r"<(?:function )?([\w.]+)[^<>]*>", r"\1", text)  # such a default shows its address
    return textwrap.fill(text, 90, subsequent_indent="    ", break_on_hyphens=False)


def members(cls):
    """A line for each documented method and property. What overrides a base's is described there."""
    for name, member in vars(cls).items():
        is_property = isinstance(member, property | cached_property)
        inherited = any(hasattr(base, name) for base in cls.__bases__)
        if (is_property or inspect.isfunction(member)) and not name.startswith("_") and not inherited:
            call = name if is_property else " ".join(signature(name, member).split())
            text = textwrap.indent(inspect.getdoc(member) or "", "  ").strip()
            yield f"- `{call}`: {text}" if text else f"- `{call}`"


def constant(thing):
    if inspect.ismodule(thing):
        return inspect.getdoc(thing)
    return "`" + (thing if isinstance(thing, str) else "`, `".join(thing)) + "`"


def entry(name, thing):
    if not callable(thing):
        return [f"### {name}", constant(thing)]
    parts = [f"### {name}"]
    if not (inspect.isclass(thing) and issubclass(thing, RESULTS)):
        parts.append(f"```text\n{signature(name, thing)}\n```")
    parts.append(inspect.getdoc(thing))
    if inspect.isclass(thing):
        parts.append("\n".join(members(thing)))
    return [part for part in parts if part]


def exports(package):
    """Each public name with the module that it is from, as the package's stub lists them."""
    stub = ast.parse(Path(package.__file__).with_suffix(".pyi").read_bytes())
    return [(node.module or "", alias.name) for node in stub.body for alias in node.names]


def brief(name, thing):
    if not callable(thing):
        return f"- `{name}`: {constant(thing)}"
    text = "\n".join([inspect.getdoc(thing), *(members(thing) if inspect.isclass(thing) else [])])
    return f"- `{' '.join(signature(name, thing).split())}`: {textwrap.indent(text, '  ').strip()}"


def page():
    sections = {title: [] for title in [*SECTIONS.values(), "The rest"]}
    for module, name in exports(persona_lib):
        thing = getattr(persona_lib, name)
        if module:
            sections[SECTIONS.get(module.split(".")[0], "The rest")] += entry(name, thing)
        else:
            lines = [brief(inner, getattr(thing, inner)) for _, inner in exports(thing)]
            sections[f"persona.{name}"] = [inspect.getdoc(thing), "\n".join(lines)]
    body = [part for title, parts in sections.items() for part in (f"## {title}", *parts)]
    return OPENING + "\n" + "\n\n".join(body) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
