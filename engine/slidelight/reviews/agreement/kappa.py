"""The agreement of two sets of answers: the share that are the same, and Cohen's kappa."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slidelight.tasks.bootstrap import estimate
from slidelight.tasks.metrics import Estimate


@dataclass(frozen=True)
class Concordance:
    count: int
    """Of pairs of answers."""
    agreed: int
    share: Estimate | None
    """None with no pairs."""
    kappa: Estimate | None
    """None where it is undefined."""
    is_one_sided: bool = False
    """One side always gave the same answer, which makes kappa 0 however often the two agree."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[str, str]], slides: int | None = None) -> "Concordance":
        """Give the number of `slides` where one slide may have several pairs, which are then not independent.

        Kappa's interval is the share's exact one, corrected for chance as kappa is. The usual large-sample interval
        would claim certainty for perfect agreement on three slides.
        """
        from sklearn.metrics import cohen_kappa_score

        if not (count := len(pairs)):
            return cls(0, 0, None, None)
        cells = Counter((first.casefold(), second.casefold()) for first, second in pairs)
        agreed = sum(times for (first, second), times in cells.items() if first == second)
        share = estimate(agreed / count, slides or count)
        if len(cells) == 1 and agreed:
            return cls(count, agreed, share, None)
        firsts, seconds = zip(*cells, strict=True)
        kappa = float(cohen_kappa_score(firsts, seconds, sample_weight=list(cells.values())))
        own, other = (Counter(pair[side].casefold() for pair in pairs) for side in (0, 1))
        chance = sum(times * other[name] for name, times in own.items()) / count**2
        low, high = (max(-1, (bound - chance) / (1 - chance)) for bound in (share.low, share.high))
        figure = Estimate(value=kappa, low=min(low, kappa), high=max(high, kappa))
        return cls(count, agreed, share, figure, is_one_sided=1 in (len(own), len(other)))

    def plain(self) -> dict[str, object]:
        figures = {"agreement": self.share, "kappa": self.kappa}
        values = {name: figure and figure.value for name, figure in figures.items()}
        intervals = {name: figure and (figure.low, figure.high) for name, figure in figures.items()}
        return {"count": self.count, "agreed": self.agreed, **values, "intervals": intervals}

    @property
    def share_text(self) -> str:
        if (share := self.share) is None:
            return "None to compare"
        return f"{self.agreed:,} of {self.count:,}, {share.value:.0%} ({share.low:.0%} to {share.high:.0%})"

    @property
    def kappa_text(self) -> str:
        if (kappa := self.kappa) is None:
            return "Undefined: only one answer was ever given" if self.count else ""
        if self.is_one_sided:
            return "0: one side always gave the same answer"
        return f"{kappa.value:z.2f} ({kappa.low:z.2f} to {kappa.high:z.2f})"
