"""Which studies a dataset can support, on which users, and whether they fit in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from persona_lib.data.dataset import MIN_LIKES, Dataset
from persona_lib.data.matrices import row_sizes
from persona_lib.errors import InputError, check_whole, option
from persona_lib.findings.sharing import head_count
from persona_lib.models.ranking import LIST_LENGTH, list_length
from persona_lib.statistics.curves import FEWEST_USERS
from persona_lib.studies.onboarding import FEWEST_ITEMS

LOWEST_MIN_LIKES = 2  # one to reveal, and one to find
WANTED_USERS = 100

# What the studies take, in bytes, rounded well up from the peaks measured on large datasets.
_FIXED, _PER_USER, _PER_ITEM, _PER_LIKE, _PER_TEST_USER = 300e6, 1_500, 10_000, 150, 10_000
_SHARED_PER_LIKE, _MOST_SHARED = 1_500, 450e6  # the folds' taste spaces, which the studies share
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Plan:
    """Test users have `min_likes` or more, and reveal up to `pool`. `skipped` gives each study's obstacle.

    The studies are "verdict", "signals", "models", "interview", "other domains" and "neighbours". An empty
    obstacle means that the study runs. `threshold_note` is empty under the paper's threshold. Lists have
    `n` items, which is ten unless the catalogue is small.
    """

    min_likes: int
    pool: int
    test_users: int
    threshold_note: str
    skipped: dict[str, str]
    n: int

    @property
    def sizes(self) -> range:
        return range(self.pool + 1)

    def runs(self, study: str) -> bool:
        return not self.skipped[study]

    def table(self) -> pd.DataFrame:
        """A row per study: whether it runs, and if not, why."""
        rows = [(study, "skipped" if why else "run", why) for study, why in self.skipped.items()]
        return pd.DataFrame(rows, columns=["study", "status", "why"])


def plan_studies(data: Dataset, max_size: int = 10, min_likes: int | None = None) -> Plan:
    """Choose from the counts alone, never from a result. A job that cannot fit in memory is refused."""
    check_whole(option("max_size"), max_size, 0, 100)
    sizes, has_traits = row_sizes(data.likes), data.has_traits
    # The verdict matters most, so the threshold suits the users with traits, if there are enough of them.
    for_verdict = (sizes[has_traits] >= LOWEST_MIN_LIKES).sum() >= FEWEST_USERS
    counted, who = (sizes[has_traits], "users with traits") if for_verdict else (sizes, "users")
    if min_likes is None:
        min_likes = _threshold(counted)
    pool = min(max_size, check_whole(option("min_likes"), min_likes, LOWEST_MIN_LIKES) // 2)
    # An item that only a catalogue names is never one to find, so it makes no ranking harder.
    ranked = int(np.count_nonzero(np.bincount(data.domain.matrix.indices)))
    if (n := list_length(ranked)) < LIST_LENGTH:  # what is revealed and listed must not cover the catalogue
        pool = min(pool, n)
    is_test = sizes >= min_likes
    check_memory(data, int(is_test.sum()))

    note = ""
    if min_likes != MIN_LIKES:
        note = (
            f"People with {min_likes} likes or more stand in for newcomers, where {MIN_LIKES} is usual: "
            f"of the {who}, {head_count((counted >= MIN_LIKES).sum())} have {MIN_LIKES} and "
            f"{head_count((counted >= min_likes).sum())} have {min_likes}. "
            "Figures are not comparable between thresholds."
        )

    def too_few(chosen: np.ndarray, what: str) -> str:
        lack = f"It needs {FEWEST_USERS} users with {what}, and there are {head_count(chosen.sum())}."
        return lack if chosen.sum() < FEWEST_USERS else ""

    besides = " with any feedback" * (ranked < len(data.items))
    too_small = f"It needs {FEWEST_ITEMS} items to rank, and there are {ranked:,}{besides}."
    enough = f"{min_likes} likes or more"
    ranking = too_small if ranked < FEWEST_ITEMS else too_few(is_test, enough)
    no_traits = "" if has_traits.any() else "It needs traits, and none were given."
    in_sources = sum((row_sizes(data.domains[name].likes) for name in data.sources), 0 * sizes) > 0
    no_sources = "" if data.sources else "It needs likes from a second domain."
    no_ratings = "" if data.domain.kind == "ratings" else f"It needs ratings, not {data.domain.kind}."
    raters = has_traits & (row_sizes(data.domain.matrix) >= min_likes)
    has_signal = has_traits | data.has("attributes") | in_sources
    skipped = {
        "verdict": no_traits or ranking or too_few(is_test & has_traits, f"traits and {enough}"),
        "signals": ranking
        or too_few(is_test & has_signal, f"traits, attributes or other likes, and {enough}"),
        "models": ranking,
        "interview": ranking,
        "other domains": no_sources or ranking or too_few(is_test & in_sources, f"{enough}, and some there"),
        "neighbours": no_ratings or no_traits or too_few(raters, f"traits and {min_likes} ratings or more"),
    }
    return Plan(min_likes, pool, int(is_test.sum()), note, skipped, n)


def _threshold(sizes: np.ndarray) -> int:
    """The highest threshold, up to the paper's, that leaves enough test users or most of those there are."""
    possible = int((sizes >= LOWEST_MIN_LIKES).sum())
    if possible < FEWEST_USERS:
        return LOWEST_MIN_LIKES
    wanted = int(np.clip(possible // 2, FEWEST_USERS, WANTED_USERS))
    return int(min(np.sort(sizes)[-wanted], MIN_LIKES))


def memory_needed(data: Dataset, test_users: int) -> float:
    """Bytes that the studies take, beyond the dataset itself."""
    domains = [data.domains[name] for name in (data.target, *data.sources)]
    by_domain = sum(_PER_ITEM * len(domain.items) + _PER_LIKE * domain.matrix.nnz for domain in domains)
    shared = min(_SHARED_PER_LIKE * data.likes.nnz, _MOST_SHARED)
    return _FIXED + _PER_USER * len(data.users) + _PER_TEST_USER * test_users + by_domain + shared


def memory_free() -> float:
    """Bytes that this process can still take, on the machine and in its container."""
    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def check_memory(data: Dataset, test_users: int) -> None:
    needed, free = memory_needed(data, test_users), memory_free()
    if needed > free:
        raise InputError(
            f"The studies need about {needed / 1e9:.1f} GB for {len(data.users):,} users, "
            f"{len(data.items):,} items and {data.domain.matrix.nnz:,} {data.domain.kind}, and "
            f"{free / 1e9:.1f} GB are free. Keep a sample of the users, drop the rarest items, or use a "
            "larger machine."
        )
