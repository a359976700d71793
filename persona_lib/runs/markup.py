"""Markdown as HTML that needs no network and no script: equations become MathML, and images are embedded."""

import base64
import mimetypes
import posixpath
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import pygments
from markdown_it import MarkdownIt
from math_core import LatexToMathML
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from persona_lib.shipping import shipped

#: The folder of a sweep's output that holds the chapters and docs to which its reports link.
PAGES = "pages"
_TEX = LatexToMathML(continue_on_error=True, fancy_error=False)


def mathml(tex: str, block: bool) -> str:
    """An equation that a browser draws by itself. TeX with a mistake in it stays text."""
    return _TEX.convert_with_local_state(tex, displaystyle=block)


def highlighted(code: str) -> str:
    """Python in colour."""
    return pygments.highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))


def page_of(name: str) -> str:
    """Where a sweep's output has a shipped file. What a browser cannot show becomes a page."""
    return f"{PAGES}/{name}" + ".html" * name.endswith((".ipynb", ".md", ".py"))


_PARSER = (
    MarkdownIt("commonmark", {"highlight": lambda code, kind, _: highlighted(code) * (kind == "python")})
    .enable(["table", "strikethrough"])
    .use(anchors_plugin, max_level=6)
    .use(dollarmath_plugin, double_inline=True, allow_labels=False)
)
for _kind in ("math_inline", "math_inline_double", "math_block"):
    _PARSER.add_render_rule(
        _kind, lambda _, tokens, at, *__: mathml(tokens[at].content, tokens[at].type != "math_inline")
    )


class Markdown:
    """Renders the Markdown of one file, and notes in `linked` the shipped files that it links to.

    `folder` is the file's place among the shipped ones. `top` leads from its page to the sweep's folder, and
    is None for a page that stands alone. A link that would lead nowhere is left as its words.
    """

    def __init__(self, folder: str, top: str | None) -> None:
        self.folder, self.top = folder, top
        self.linked: set[str] = set()

    def __call__(self, text: str, attachments: Mapping[str, Mapping[str, str]] | None = None) -> str:
        tokens = _PARSER.parse(text)
        opened: Any = None
        for token in (child for block in tokens for child in block.children or ()):
            if token.type == "link_open":
                opened, token.attrs["href"] = token, self._link(str(token.attrs["href"]))
                token.hidden = not token.attrs["href"]
            elif token.type == "link_close":
                token.hidden = opened.hidden
            elif token.type == "image":
                token.attrs["src"] = self._image(str(token.attrs["src"]), attachments or {})
                if not token.attrs["src"]:
                    token.type = "text"
        return _PARSER.renderer.render(tokens, _PARSER.options, {})

    def _name(self, address: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, unquote(urlsplit(address).path)))

    def _link(self, address: str) -> str:
        if urlsplit(address).scheme or address.startswith("#"):
            return address
        if self.top is None or not shipped(name := self._name(address)):
            return ""
        self.linked.add(name)
        return self.top + quote(page_of(name)) + "".join(address.partition("#")[1:])

    def _image(self, address: str, attachments: Mapping[str, Mapping[str, str]]) -> str:
        if attached := attachments.get(unquote(address).removeprefix("attachment:")):
            return "data:{};base64,{}".format(*next(iter(attached.items())))
        if urlsplit(address).scheme:
            return address
        if not (path := shipped(self._name(address))):
            return ""
        return f"data:{mimetypes.guess_type(path)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
