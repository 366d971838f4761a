from rankmodels import datasets, distances
from rankmodels.data.multi import MultiRankings
from rankmodels.data.rankings import Rankings
from rankmodels.fitting.fit import fit
from rankmodels.models.isr import ISR
from rankmodels.models.mallows import Mallows
from rankmodels.models.uniform import Uniform
from rankmodels.models.quicksort import NoisyQuicksort
from rankmodels.models.plackett_luce import PlackettLuce
from rankmodels.models.generalized_mallows import GeneralizedMallows
from rankmodels.models.logit import RankOrderedLogit
from rankmodels.models.mixture import Mixture
from rankmodels.models.independent import Independent
