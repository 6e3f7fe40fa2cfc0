"""The fits in version1_priors/, which release 0.1.0 saved. They stand for users' files."""

import numpy as np
from fits import fields

PLOTS = fields(48).assign(side=np.repeat(["east", "west", "east", "west"], [9, 14, 16, 9]), law=0)
PLOTS["gap"] = np.where(PLOTS.crop == "pea", "east", PLOTS.side)
NEW_PLOTS = PLOTS.iloc[[0, 10, 11]].assign(rain=[2.0, 7.0, 4.0], law=[0, 0, 3])
CASES = {
    "ridge_interactions": ("y ~ crop * side + crop * rain", {"prior": "ridge"}),
    "adaptive_interactions": ("y ~ 0 + crop * side + side:poly(rain, 2)", {"prior": "adaptive"}),
    "adaptive_empty_cell": ("y ~ crop * gap + sun", {"prior": "adaptive", "toward": "sun"}),
    "ridge_never_varied": ("y ~ crop * gap + law + sun", {"prior": "ridge", "toward": "0"}),
}
