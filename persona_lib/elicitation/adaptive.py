"""An interview that asks for what it will learn about the ranking."""

import numpy as np

from persona_lib.data.dataset import Dataset
from persona_lib.elicitation.strategies import BinaryPredicted
from persona_lib.errors import InputError, check_choice
from persona_lib.models.persona.conditioning import Answers
from persona_lib.models.persona.model import PersonaRecommender
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import Scorer
from persona_lib.threads import row_blocks


class AdaptiveInterview(
    BinaryPredicted, tag="adaptive-interview", keeps="candidates contenders worth patience"
):
    """Asks about the item whose answer should do the most for the top of this person's ranking.

    An answer about j moves the score of i by K_ji × (answer − p_j), where K comes from the covariance that
    is left after the answers so far. A question's `worth` is the expected "gain" from sorting the list anew,
    where place r counts 1 / (r + `patience`), or the expected squared "movement", p_j (1 − p_j) Σ_i K_ji².
    Both look at the 100 best items i. The 200 likeliest items are weighed, and the rest queue behind them.
    """

    adaptive = True
    candidates, contenders, patience = 200, 100, 6
    worth = "movement"  # of a saved interview that names none
    model: PersonaRecommender

    def __init__(self, model: PersonaRecommender | None = None, worth: str = "gain") -> None:
        if not isinstance(model, PersonaRecommender | None):
            raise InputError(f"AdaptiveInterview takes a PersonaRecommender, not {model!r}.")
        check_choice("worth", worth, ("gain", "movement"))
        super().__init__(model or PersonaRecommender())
        self.worth = worth

    def learn(self, data: Dataset) -> None:
        super().learn(data)
        self.patience = patience_for(len(data.items))

    def scorer(self, profiles: Profiles) -> Scorer:
        model, answered = self.model.for_questions, profiles.answered
        answers = model.answers(profiles.likes, profiles.noes, profiles.unfamiliar)
        predict = model.scorer(model.prior(profiles), answers)

        def score_slice(rows: slice) -> np.ndarray:
            scores = predict(rows)
            scores[answered[rows].nonzero()] = -np.inf
            for block in row_blocks(len(scores), 32):
                self._weigh(scores[block], answers, np.arange(block.start, block.stop) + rows.start)
            return scores

        return score_slice

    def _weigh(self, scores: np.ndarray, answers: Answers, rows: np.ndarray) -> None:
        """Turn predicted chances into the worth of each question, in place."""
        model, people = self.model.for_questions, np.arange(len(scores))[:, None]
        candidates = likeliest(scores, self.candidates)
        chance = scores[people, candidates]
        loadings = model.loadings[candidates] * np.isfinite(chance)[..., None]
        left = model.untaught(answers, rows, loadings)
        ranked = loadings[:, : self.contenders]
        if self.worth == "gain":
            ranked = ranked * model.reach if model.reach.any() else ranked
        spread = np.einsum("pjk,pjk->pj", left, loadings) + model.noise[candidates]
        moves, itself = left @ ranked.swapaxes(1, 2) / spread[..., None], np.arange(ranked.shape[1])
        moves[:, itself, itself] = 0  # an item that has been asked about leaves the ranking
        scores -= np.maximum(chance[:, :1], 0) + 1
        yes = np.clip(chance, 0.01, 0.9)
        if self.worth == "movement":
            scores[people, candidates] = yes * (1 - yes) * np.einsum("pji,pji->pj", moves, moves)
        else:
            is_asked = np.eye(*moves.shape[1:]) > 0
            now = np.where(is_asked, -np.inf, chance[:, None, : self.contenders])
            scores[people, candidates] = expected_gain(now, moves, yes, self.patience)


def patience_for(items: int) -> int:
    """Among many items it takes several answers to lift one to the top, so lower places count more."""
    return 6 if items <= 100 else 20


def likeliest(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's highest scores, the highest first."""
    columns = np.argpartition(-scores, min(count, scores.shape[1]) - 1)[:, :count]
    return np.take_along_axis(columns, np.argsort(-np.take_along_axis(scores, columns, 1)), 1)


def expected_gain(now: np.ndarray, moves: np.ndarray, yes: np.ndarray, patience: int) -> np.ndarray:
    """What sorting a list anew should gain, by person and question, if place r counts 1 / (r + patience).

    The scores are `now`, and they move by `moves` times the surprise in an answer that is `yes` so often.
    """
    now, credit = np.maximum(now, np.float32(-9)), 1 / (np.arange(moves.shape[2], dtype="f")[::-1] + patience)
    kept = np.sort(now)
    if_yes, if_no = (
        (np.sort(now + moves * surprise[..., None]) - kept) @ credit for surprise in (1 - yes, -yes)
    )
    return yes * if_yes + (1 - yes) * if_no
