"""Our model and interview against widely tuned rivals, on every real set.

    python -m tests.benchmarks.accuracy [--resume] [tracks artists tv images jobs radio websites]

It rewrites those sets' rows of docs/results.csv, and the pages that quote them. Each study is saved under
build/, and --resume reuses those there.
"""

import argparse
import re
from functools import partial
from pathlib import Path

import pandas as pd

import persona_lib as persona
from tools import results

TRIALS, SEEDS = 25, range(3)
FOLDER = Path("build", "accuracy")
SHORT = {"pool": 1, "min_likes": 3}
SETS = {
    "tracks": ("pers-bias", None, {}),
    "artists": ("pers-bias-artists", None, {}),
    "tv": ("anes-2012", "tv", {"pool": 3, "min_likes": 6}),
    "images": ("sid-images", None, {}),
    "jobs": ("riasec", None, {}),
    "radio": ("anes-2012", "radio", SHORT),
    "websites": ("anes-2012", "websites", SHORT),
}
MF, OURS, POPULAR = "Personality MF", "ours", "most popular"
# Stopped early, it gains with every factor on tracks. A search in one fold went here, to the limit of k.
WIDEST = persona.PersonalityMF(1024, 256, 96, iterations=4)


class Ours(persona.PersonaRecommender):
    """The default model. Many studies share their folds, so the dials chosen on each are remembered."""

    chosen = {}  # noqa: RUF012

    def learn(self, data):
        blocks = tuple(filter(self.uses, data.blocks))
        key = data.name, data.target, data.likes.indptr.tobytes(), blocks, self.item_trust
        if key not in self.chosen:
            self.chosen[key] = persona.PersonaRecommender(**self.settings).fit(data).dials
        fitted = persona.PersonaRecommender(**self.settings | self.chosen[key]).fit(data)
        self.conditioner, self.plain_conditioner = fitted.conditioner, fitted.plain_conditioner


class Bench:
    """The studies of one set, and the ratios that the pages quote."""

    def __init__(self, name, resume):
        dataset, target, self.protocol = SETS[name]
        self.name, self.resume, self.data, self.ratios = (
            name,
            resume,
            persona.load_dataset(dataset, target),
            {},
        )
        self.later = list(range(1, self.protocol.get("pool", 10) + 1))
        self.few_likes = min(self.protocol.get("min_likes", 5), 5)
        self.is_small, self.is_large = len(self.data.items) <= 100, len(self.data.items) > 10_000

    def kept(self, label, run):
        path = FOLDER / (re.sub(r"\W+", "-", f"{self.name} {label}") + ".npz")
        if not (self.resume and path.exists()):
            print("Running", path.stem, flush=True)
            run().save(path)
        return persona.load(path)

    def curve(self, label, model, sizes=None, data=None, **options):
        options = {"validation_users": 1500, "metrics": "map", **self.protocol, **options}
        study = self.kept(
            label, partial(persona.cold_start_study, data or self.data, {"model": model}, sizes, **options)
        )
        edges = study.settings.get("edges", {}).get("model", [])
        assert not any(edges), f"The search for {label} ended on an edge: {edges}"
        return study.curve("model")

    def asked(self, label, strategies, recommender, sizes=(0,), data=None, **options):
        options = {
            "protocol": "interview",
            "mode": "fold-in",
            "metrics": "map",
            "recommender": recommender,
            **self.protocol,
            **options,
        }
        return self.kept(
            label, partial(persona.elicitation_study, data or self.data, strategies, sizes, **options)
        )

    def compare(self, what, first, second):
        self.ratios[what] = persona.paired_tests({what: (first, second)}).iloc[0]

    def worst(self, what, pairs):
        """The least flattering of many comparisons: by its ratio, and by the top of its interval."""
        tests = persona.paired_tests(dict(enumerate(pairs)))
        self.ratios[what] = tests.loc[tests["ratio"].idxmin()]
        self.ratios[f"{what}, clearest"] = tests.loc[tests["ratio_high"].idxmin()]

    def cold_start(self):
        ours, popular = self.curve(OURS, Ours()), self.curve(POPULAR, persona.MostPopular())
        self.worst(f"over {POPULAR}, worst", [(ours[size], popular[size]) for size in ours])
        pairs = {POPULAR: (ours, popular)}
        for name, model in {MF: persona.PersonalityMF(), "EASE": persona.EASE()}.items():
            if name == "EASE" and self.is_large:  # each fit inverts the item-by-item matrix
                theirs = self.tuned(name, model, self.later, mode="fold-in")
                pairs[name] = self.curve("ours once", Ours(), mode="fold-in"), theirs
                continue
            tuned, default = self.tuned(name, model, [0], self.later), self.curve(f"default {name}", model)
            self.compare(f"default {name} over tuned", *self.means(default, tuned))
            self.worst(
                f"default {name} over {POPULAR}", [(default[size], popular[size]) for size in self.later]
            )
            pairs[name] = ours, tuned
        variants = {}
        if self.is_small:
            pairs["plain Gaussian"] = ours, self.tuned("Gaussian", persona.PlainGaussian(), [0, *self.later])
        else:  # Algorithm 1 says nothing of when to stop, and stopping early is one more penalty
            variants[f"{MF} on counts"] = persona.PersonalityMF(feedback="counts")
            variants[f"{MF} stopped early"] = persona.PersonalityMF(iterations=4)
        for name, model in variants.items():
            if self.is_large and model.iterations == 4:
                pairs[name] = pairs["EASE"][0], self.curve(name, WIDEST, self.later, mode="fold-in")
            else:
                pairs[name] = ours, self.tuned(name, model, self.later)
        for name, (own, theirs) in pairs.items():
            self.compare(f"over {name}, likes", *self.means(own, theirs))
            if 0 in theirs:
                self.compare(f"over {name}, none", own[0], theirs[0])
        self.worst(
            "over any rival, worst", [(own[n], theirs[n]) for own, theirs in pairs.values() for n in theirs]
        )
        if variants:
            self.worst(
                f"over converged {MF}", [tuple(self.means(*pairs[name])) for name in (MF, f"{MF} on counts")]
            )
        self.worst(f"over the best {MF}", [tuple(self.means(*pairs[name])) for name in (MF, *variants)])
        self.compare(f"{MF} over {POPULAR}, none", pairs[MF][1][0], popular[0])
        self.compare(f"{MF} over {POPULAR}, one", pairs[MF][1][1], popular[1])
        if self.name == "artists":  # shuffled traits, unlike none, still give everyone a common offset
            control = self.tuned(
                "shuffled", persona.PersonalityMF(), self.later, data=self.data.shuffle_traits()
            )
            self.compare(f"{MF} over shuffled, one", pairs[MF][1][1], control[1])
            plain = self.curve("default implicit MF", persona.ImplicitMF(), self.later)
            tuned = self.tuned("implicit MF", persona.ImplicitMF(), self.later)
            self.compare("default implicit MF over tuned", *self.means(plain, tuned))
        if "attributes" in self.data.blocks:  # the factorisation is the paper's, and knows nobody's age
            blind = self.curve("ours without attributes", Ours(use_attributes=False))
            self.compare(f"like for like over {MF}", *self.means(blind, pairs[MF][1]))
        if self.data.domain.groups:
            blind = self.curve("ours without artists", Ours(item_trust=0))
            self.worst(
                f"like for like over {MF}",
                [tuple(self.means(blind, pairs[name][1])) for name in (MF, *variants)],
            )
            for size in (1, 10):
                self.compare(f"artists at {size}", ours[size], blind[size])
            for seed in SEEDS:
                models = Ours(), persona.MostPopular()
                new = (self.curve(f"{type(m).__name__} {seed}", m, [0], seed=seed)[0] for m in models)
                self.compare(f"over {POPULAR}, none, seed {seed}", *new)

    def tuned(self, name, model, *stages, **options):
        """Users with no likes want other settings than users with some, so each stage is tuned alone."""
        curves = [
            self.curve(f"tuned {name} {sizes[0]}", model, sizes, trials=TRIALS, **options) for sizes in stages
        ]
        return pd.concat(curves, axis=1)

    def noes(self):
        """Every recommender hears the answers to the same five questions, from few likes or many."""
        rivals = {POPULAR: persona.MostPopular(), MF: persona.PersonalityMF()}
        rivals |= {"Gaussian": persona.PlainGaussian()} if self.is_small else {}
        rivals |= {"EASE": persona.EASE()} if not self.is_large else {}
        after = {
            name: self.asked(f"noes {name}", {"asked": persona.Entropy0()}, model, [0, self.later[-1]]).curve(
                "asked"
            )
            for name, model in (rivals | {OURS: Ours()}).items()
        }
        ours, popular = after.pop(OURS), after.pop(POPULAR)
        self.worst(f"with noes over {POPULAR}, worst", [(ours[n], popular[n]) for n in ours])
        self.worst("with noes over any rival, worst", [(ours[n], a[n]) for a in after.values() for n in ours])

    def interviews(self):
        strategies = {
            "adaptive": persona.AdaptiveInterview(Ours()),
            "Entropy0": persona.Entropy0(),
            "Personality-Based": persona.BinaryPredicted(persona.PersonalityMF()),
            "likeliest items": persona.BinaryPredicted(Ours()),
        }
        study = self.asked("interview", strategies, Ours(), mode="refit")
        ours, *theirs = (study.curve(name, "map_gain")[0] for name in strategies)
        for name, gain in zip(study.names[1:], theirs, strict=True):
            self.compare(f"interview over {name}", ours, gain)
        self.worst("interview, worst", [(ours, gain) for gain in theirs])

    def gaussian(self):
        """With nothing known of the person. Seeds are pooled, as it matters which items may be asked."""
        options = {
            "data": self.data.with_signals([]),
            "pool": 1,
            "min_likes": self.few_likes,
        }
        pairs = (persona.AdaptiveInterview(Ours()), Ours()), (persona.MostVariance(), persona.PlainGaussian())
        studies = [
            [
                self.asked(
                    f"{type(model).__name__} asks {seed}", {"asked": asker}, model, seed=seed, **options
                )
                for seed in SEEDS
            ]
            for asker, model in pairs
        ]
        for metric in ("map_gain", "map_after"):
            curves = [pd.concat([study.curve("asked", metric) for study in side], axis=1) for side in studies]
            self.compare(f"{metric} over the Gaussian's", *(curve.mean(axis=1) for curve in curves))

    def onboarding(self):
        study = self.kept("onboarding", partial(persona.onboarding_study, self.data, 5, self.few_likes))
        curves = {plan: study.curve(plan) for plan in study.names}
        ours = curves.pop("anything")
        for plan, curve in ({"anything": ours} | curves).items():
            self.compare(f"plan {plan}", curve.iloc[:, -1], curve[0])
        last = curves.pop("personality last")
        self.compare("questionnaire after five", last.iloc[:, -1], last[5])
        self.compare(
            "five over the tree",
            ours[5],
            max(curves["tree"][5], curves["tree's questions"][5], key=pd.Series.mean),
        )
        for count in range(1, 6):
            self.compare(f"{count} over the paper's plan", ours[count], curves["paper"].iloc[:, -1])
        others = [*curves.values(), last]
        self.worst(
            "anything over any plan",
            [(ours[n], other[n]) for other in others for n in range(1, 6) if n in other],
        )

    def cross_domain(self):
        data = self.data.select("tv", ["radio", "websites"])
        theirs = self.curve("cross-domain", persona.CrossDomainMF(use_traits=True), [0], data, trials=TRIALS)[
            0
        ]
        for label, model in {"": Ours(), ", no attributes": Ours(use_attributes=False)}.items():
            self.compare(
                f"over cross-domain MF{label}", self.curve(f"ours across{label}", model, [0], data)[0], theirs
            )

    def means(self, *curves):
        return (curve[self.later].mean(axis=1) for curve in curves)

    def run(self):
        parts = [
            self.cold_start,
            self.noes,
            self.onboarding,
            *([self.gaussian] if self.is_small else [self.interviews]),
        ]
        for part in parts + [self.cross_domain] * (self.name == "tv"):
            part()
        table = pd.DataFrame(self.ratios).T.drop(columns=["low", "high"])
        table = table.rename(columns={"ratio": "value", "ratio_low": "low", "ratio_high": "high"})
        return table.rename_axis("what").reset_index().assign(data=self.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=", ".join(SETS))
    parser.add_argument("--resume", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.sets or SETS:
        results.update("benchmark", Bench(name, arguments.resume).run())
    results.write_pages()
