"""Cross-checks rankmodels against R, and moves rank data both ways.

Reading and writing R's files needs no R. The rest needs R and rpy2: ``python -m r_compat``
says what is installed and how to mend it.
"""

from r_compat.check import cross_check
from r_compat.convert import from_r, read_rda, read_rds, to_r, write_rda, write_rds

__all__ = ["cross_check", "from_r", "read_rda", "read_rds", "to_r", "write_rda", "write_rds"]
