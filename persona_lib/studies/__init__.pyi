from .lineups import (
    cross_domain_models as cross_domain_models,
    pair_studies as pair_studies,
    paper_models as paper_models,
    paper_strategies as paper_strategies,
    standard_models as standard_models,
)
from .metrics import Lists as Lists, average_precision as average_precision
from .protocol import make_folds as make_folds, shuffled as shuffled
from .rating_checks import open_choices as open_choices, shuffle_test as shuffle_test
from .results import Results as Results
from .signal_study import SignalStudy as SignalStudy
