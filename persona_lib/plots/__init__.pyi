from .boundary import (
    plot_boundary as plot_boundary,
    plot_calibration as plot_calibration,
    plot_differences as plot_differences,
    plot_p_values as plot_p_values,
)
from .curves import (
    plot_by_shared as plot_by_shared,
    plot_curves as plot_curves,
    plot_gains as plot_gains,
    plot_pairs as plot_pairs,
    plot_plans as plot_plans,
)
from .data import (
    plot_knob as plot_knob,
    plot_levels as plot_levels,
    plot_long_tail as plot_long_tail,
    plot_traits as plot_traits,
)
from .lists import plot_list as plot_list, plot_reasons as plot_reasons
from .ratings import plot_choices as plot_choices, plot_shuffles as plot_shuffles, plot_stages as plot_stages
from .real_sets import plot_real_sets as plot_real_sets
from .rows import (
    plot_estimates as plot_estimates,
    plot_ratios as plot_ratios,
    plot_rows as plot_rows,
    plot_worth as plot_worth,
)
