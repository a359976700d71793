"""The baseline that knows nothing about the user."""

import numpy as np

from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import column_sizes
from persona_lib.errors import check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import HEAD, Factored, Scorer


class MostPopular(Recommender, tag="most-popular", keeps="popularity"):
    """Scores an item by the number of users who like it."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = check_whole("seed", seed)

    def learn(self, data: Dataset) -> None:
        self.popularity = column_sizes(data.likes).astype(np.float32)

    def _ignores(self, signal: str) -> str | None:
        return self._no_use

    def scorer(self, profiles: Profiles) -> Scorer:
        if len(self.popularity) > HEAD and len(profiles) > 100:  # it then pays to set the long tail aside
            return Factored(self.popularity[:, None]).scorer(np.ones((len(profiles), 1), np.float32))
        return lambda rows: np.tile(self.popularity, (rows.stop - rows.start, 1))
