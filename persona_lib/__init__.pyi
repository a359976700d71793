from . import (
    datasets as datasets,
    findings as findings,
    plots as plots,
    statistics as statistics,
    studies as studies,
    widgets as widgets,
)
from .chapter import Chapter as Chapter
from .data.dataset import Dataset as Dataset
from .data.reading import read_dataset as read_dataset, read_survey as read_survey
from .datasets.catalogue import load_dataset as load_dataset
from .elicitation.adaptive import AdaptiveInterview as AdaptiveInterview
from .elicitation.base import Strategy as Strategy
from .elicitation.strategies import (
    BinaryPredicted as BinaryPredicted,
    Entropy0 as Entropy0,
    RandomItems as RandomItems,
)
from .elicitation.variance import MostVariance as MostVariance
from .errors import InputError as InputError
from .findings.verdict import Verdict as Verdict, verdict as verdict
from .findings.worth import worth as worth
from .models.base import Recommender as Recommender
from .models.ease import EASE as EASE
from .models.factorisation.model import (
    CrossDomainMF as CrossDomainMF,
    ImplicitMF as ImplicitMF,
    PersonalityMF as PersonalityMF,
)
from .models.gaussian import PlainGaussian as PlainGaussian
from .models.named import own_metrics as own_metrics, own_models as own_models
from .models.neighbours.model import ItemMean as ItemMean, Neighbours as Neighbours
from .models.persona.model import PersonaRecommender as PersonaRecommender
from .models.persona.shared import SharedWork as SharedWork
from .models.popular import MostPopular as MostPopular
from .models.profiles import Profiles as Profiles
from .onboarding.interview import Interview as Interview
from .onboarding.questions import Question as Question
from .statistics.boundary import Boundary as Boundary, cold_start_boundary as cold_start_boundary
from .statistics.calibration import calibrate_boundary as calibrate_boundary
from .statistics.paired import mean_interval as mean_interval, paired_tests as paired_tests
from .statistics.stages import compare_stages as compare_stages
from .storage.loading import load as load
from .studies.cold_start import cold_start_study as cold_start_study
from .studies.elicitation import elicitation_study as elicitation_study
from .studies.onboarding import OnboardingStudy as OnboardingStudy, onboarding_study as onboarding_study
from .studies.ratings import RatingStudy as RatingStudy, rating_study as rating_study
from .studies.results import Study as Study
from .studies.seeds import pool_seeds as pool_seeds
from .studies.tuning import tune as tune
from .traits.questionnaires import (
    QUESTIONNAIRES as QUESTIONNAIRES,
    Questionnaire as Questionnaire,
    cronbach_alpha as cronbach_alpha,
    score_questionnaire as score_questionnaire,
)
from .traits.scales import TRAITS as TRAITS
from .traits.schemes import (
    Continuous as Continuous,
    EqualWidth as EqualWidth,
    Quantiles as Quantiles,
    Rounded as Rounded,
    Scheme as Scheme,
)
from .version import __version__ as __version__
