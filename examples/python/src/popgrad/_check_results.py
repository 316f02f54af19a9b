"""What `check_landscape` returns."""

from dataclasses import dataclass

from ._record import Choice, Record

__all__ = ["Claim", "Finding", "LandscapeCheck"]


class Finding(Choice):
    """What the test of a claim found."""

    holds = "holds"
    fails = "fails"
    untested = "untested"


@dataclass(repr=False, eq=False)
class Claim(Record):
    """It holds if `error` is at most `tolerance`. Both are in the landscape's units, where 1 is the size of its terms.

    If it is untested they are NaN, and `reason` says why.
    """

    name: str
    finding: Finding
    error: float
    tolerance: float
    reason: str


@dataclass(repr=False, eq=False)
class LandscapeCheck(Record):
    """All that a landscape claims. `passed` is true if no claim fails."""

    passed: bool
    claims: list[Claim]
