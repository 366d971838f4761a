"""What a test returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr

from rankmodels._types import Array


@dataclass(frozen=True, repr=False, eq=False)
class TestResult:
    """A test's ``statistic`` and ``pvalue``.

    Attributes
    ----------
    extras : dict
        Further figures, such as ``df`` or ``n_boot``. Each is also an attribute.
    simulated : ndarray or None
        The statistic in each resample.
    table : DataFrame or None
        Follow-ups by item.
    note : str
        What limits the test here.
    """

    __test__ = False  # not one for pytest to collect

    name: str
    statistic: float
    pvalue: float
    extras: dict[str, float] = field(default_factory=dict)
    simulated: Array | None = None
    table: pd.DataFrame | None = None
    note: str = ""

    def __getattr__(self, name: str) -> float:
        if name in self.__dict__.get("extras", ()):
            return self.extras[name]
        raise AttributeError(f"this test has no {name!r}")

    def _figures(self) -> dict[str, float]:
        return {"statistic": self.statistic, "pvalue": self.pvalue, **self.extras}

    def to_frame(self) -> pd.DataFrame:
        """The figures as one row."""
        return pd.DataFrame(self._figures(), pd.Index([self.name], name="test"))

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} = {value:.4g}" for name, value in self._figures().items())
        return f"{self.name}: {figures}" + (f"\n{self.note}" if self.note else "")


def two_sided_pvalue(statistic: Array | float, df: float) -> Array:
    """By Student's t, which is the normal for infinite ``df``."""
    return 2 * stdtr(df, -np.abs(statistic))


def resampled_pvalue(observed: Array | float, simulated: Array) -> Array:
    """The add-one p-value (Phipson and Smyth 2010); values equal up to rounding count against."""
    as_extreme = simulated >= observed - 1e-6 * np.minimum(np.abs(observed), 1) - 1e-9
    return (1 + as_extreme.sum(axis=0)) / (1 + len(simulated))


def resampled_test(
    name: str, observed: float, values: list[float | None], note: str = ""
) -> TestResult:
    """A test from bootstrap values, of which None marks a sample that could not be fitted."""
    simulated = np.array([value for value in values if value is not None])
    if failed := len(values) - len(simulated):
        note = f"{note} {failed} samples had no maximum and were left out.".strip()
    pvalue = float(resampled_pvalue(observed, simulated))
    return TestResult(name, observed, pvalue, {"n_boot": len(simulated)}, simulated, note=note)
