"""A finished figure as files, as a picture for a notebook, and as numbers that a test can compare."""

import io
from collections.abc import Iterator
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator
from PIL import Image

_SCREEN_DPI, _PRINT_DPI = 100, 300
_POINTS = 12  # in the digest of one line or band


def save(figure: Figure, stem: Path | None) -> bytes:
    """Write `stem`.png and `stem`.pdf for print, if there is a stem, and give a PNG for the screen.

    Laying out and drawing are slow, so it is laid out once, and the screen's picture is the print's, reduced.
    """
    canvas, picture, dpi = FigureCanvasAgg(figure), io.BytesIO(), _PRINT_DPI if stem else _SCREEN_DPI
    # Type 42 embeds the font itself, which publishers ask for.
    with mpl.rc_context({"figure.constrained_layout.use": False, "pdf.fonttype": 42}):
        figure.set_dpi(dpi)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        canvas.draw()
        pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        if stem:
            stem.parent.mkdir(parents=True, exist_ok=True)
            pixels.save(f"{stem}.png", dpi=(dpi, dpi), compress_level=3)
            figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
    pixels.reduce(dpi // _SCREEN_DPI).save(picture, "png")
    return picture.getvalue()


def digest(figure: Figure) -> list[dict[str, str]]:
    """Each panel's words, and the x and y of what it draws. Unlike pixels, these do not depend on fonts."""
    panels = []
    for ax in figure.axes:
        legends = filter(None, [ax.get_legend(), *figure.legends])
        texts = [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        texts += [text for legend in legends for text in legend.get_texts()]
        for axis in (ax.xaxis, ax.yaxis):
            if not isinstance(axis.get_major_locator(), MaxNLocator | LogLocator):  # names, not a scale
                texts += axis.get_ticklabels()
        parts = (np.array_split(shape, min(len(shape), _POINTS)) for shape in _shapes(ax) if len(shape))
        points = np.reshape([run.mean(axis=0) for part in parts for run in part], (-1, 2))
        x, y = (" ".join(f"{value:.5g}" for value in values) for values in points.T)
        panels.append({"words": " | ".join(text.get_text() for text in texts), "x": x, "y": y})
    return panels


def _shapes(ax: Axes) -> Iterator[np.ndarray]:
    """The points of each line, band, bar and image. A rule across the panel has 0 for its free coordinate."""
    for line in ax.lines:
        yield np.asarray(line.get_xydata()) * line.get_transform().contains_branch_seperately(ax.transData)
    for patch in ax.patches:
        corners = patch.get_patch_transform().transform([(0, 0), (1, 1)])
        yield corners * patch.get_data_transform().contains_branch_seperately(ax.transData)
    for collection in ax.collections:
        if collection.get_offset_transform() == ax.transData:  # a scatter
            yield np.asarray(collection.get_offsets())
        else:
            yield from (np.asarray(path.vertices) for path in collection.get_paths())
    for image in ax.images:
        values = np.ravel(np.asarray(image.get_array()))
        yield np.column_stack([np.zeros(len(values)), values])
