"""The site that `make book` builds with Sphinx, from the README, the committed notebooks and docs/."""

import shutil
from pathlib import Path

from docutils import nodes

from persona_lib.runs.markup import mathml

project = html_title = "Personality and the new-user problem"
extensions = ["myst_nb"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "notebooks/*.ipynb", "docs/*.md", "data/README.md"]

nb_execution_mode = "off"  # nbval has checked the committed outputs
myst_enable_extensions = ["dollarmath", "amsmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3

html_theme = "sphinx_book_theme"
html_theme_options = {"home_page_in_toc": True, "navbar_persistent": [], "footer_content_items": []}
html_math_renderer = "mathml"  # MathJax would need the network
html_show_copyright = False
html_static_path = ["book.css"]
html_css_files = ["book.css"]

CONTENTS = """
```{toctree}
:caption: Chapters
:hidden:
:glob:
notebooks/*
```

```{toctree}
:caption: Look-up
:hidden:
:glob:
data/*
docs/*
CHANGELOG
```
"""


def add_contents(app, name, source):
    """The README is the front page. It gets its contents here, so that it stays plain Markdown."""
    if name == root_doc:
        source[0] += CONTENTS


def add_index(app, error):
    if not error:
        shutil.copyfile(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def write_equation(writer, node):
    writer.body.append(mathml(node.astext(), isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_equation, None), (write_equation, None))
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index)
