from . import paper_claims as paper_claims
from .claims import claim_table as claim_table, judge as judge
from .decision import (
    best_plan as best_plan,
    by_how_much as by_how_much,
    model_to_ship as model_to_ship,
    plan_table as plan_table,
    what_to_ask as what_to_ask,
)
from .groups import by_group as by_group
from .links import (
    best_questions as best_questions,
    trait_links as trait_links,
    with_questions as with_questions,
)
from .plan import plan_studies as plan_studies
from .sharing import (
    head_count as head_count,
    most_liked as most_liked,
    reliability as reliability,
    shareable_counts as shareable_counts,
    shareable_notes as shareable_notes,
    shareable_worth as shareable_worth,
)
from .verdict import WITH as WITH, WITHOUT as WITHOUT
from .wording import (
    gain as gain,
    in_words as in_words,
    novelty_table as novelty_table,
    percent as percent,
    standing as standing,
    with_intervals as with_intervals,
)
