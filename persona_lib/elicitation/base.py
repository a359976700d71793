"""The interface of a strategy: a model whose best items are the ones to ask about."""

from typing import Any

from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.models.base import Recommender
from persona_lib.models.profiles import Profiles


class Strategy(Recommender, tag="strategy"):
    """Implement `score(profiles)`, where higher means "ask sooner", and `learn(data)` if it needs one.

    A strategy is given the training data and the answers so far, and nothing else. Items that already have an
    answer are struck out for it.
    """

    #: Whether to hear each answer before choosing the next question.
    adaptive: bool = False

    def learn(self, data: Dataset) -> None:
        pass

    def ask(self, user: object = None, *, n: int = 1, **known: Any) -> list[str]:
        """The next `n` items to ask about, for a person described as for `recommend`."""
        return self.recommend(user, n=n, **known)["item"].tolist()

    def _unlisted(self, profiles: Profiles) -> Matrix:
        return profiles.answered
