"""Let several analyses of one dataset share the directions of taste that they would each find."""

import hashlib
from typing import Self

from persona_lib.data.matrices import Matrix
from persona_lib.models.persona.taste import TasteSpace

_MOST_BYTES = 1e9
_open: list["SharedWork"] = []


class SharedWork:
    """Inside each `with` block of one of these, a taste space is found only once. No result changes.

    A space is looked up by the very likes that it is learnt from, so a model never gets one that has seen
    more than its own training data. Up to a gigabyte is held, for as long as the object is.
    """

    def __init__(self) -> None:
        self.spaces: dict[tuple[object, ...], TasteSpace] = {}
        self.size = 0

    def __enter__(self) -> Self:
        _open.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _open.remove(self)


def taste_space(
    likes: Matrix, factors: int, seed: int, plain: bool = False, quick: bool = False
) -> TasteSpace:
    settings = factors, seed, plain, quick
    if not _open:
        return TasteSpace(likes, *settings)
    digest = hashlib.sha256(likes.indptr.tobytes() + likes.indices.tobytes()).digest()
    shared, key = _open[-1], (digest, likes.shape, *settings)
    if (space := shared.spaces.get(key)) is None:
        space = TasteSpace(likes, *settings)
        if shared.size < _MOST_BYTES:
            shared.spaces[key] = space
            shared.size += space.loadings.nbytes + 8 * likes.nnz + 20 * sum(likes.shape)
    return space
