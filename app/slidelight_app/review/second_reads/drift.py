"""A chart of one model's agreement with the reviewers, week by week or month by month."""

import math
from datetime import date, timedelta

from PySide6.QtWidgets import QSizePolicy

from slidelight.reviews.agreement.measuring import KINDS, ModelAgreement, Period
from slidelight.reviews.agreement.wording import period_title
from slidelight_app.ui.charts import QUARTERS, Chart

MOST_TICKS = 7
APART = 0.12
"""Of a period, so that the two kinds' intervals do not hide each other."""


class DriftChart(Chart):
    def __init__(self) -> None:
        super().__init__("The model’s agreement over time", "", "Agreed")
        self.setFixedHeight(230)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.plot.getAxis("left").setTicks([[(tick, f"{tick:.0%}") for tick, _ in QUARTERS]])

    def show_model(self, model: ModelAgreement | None, period: Period) -> None:
        self.plot.clear()
        self.name_axes("Week beginning" if period == "week" else "", "Agreed")
        if not (model and (places := [_place(day, period) for days in model.over_time.values() for day in days])):
            return
        for series, kind in enumerate(KINDS):
            shift = APART * (series - 0.5)
            shares = {
                _place(day, period) + shift: share
                for day, reads in model.over_time[kind].items()
                if (share := reads.concordance.share)
            }
            for place, share in shares.items():
                self.line([(place, share.low), (place, share.high)], series).setOpacity(0.35)
            if points := [(place, share.value) for place, share in shares.items()]:
                self.line(points, series)
                self.dots(points, series)
        first, last = min(places), max(places)
        ticks = range(last, first - 1, -math.ceil((last - first + 1) / MOST_TICKS))
        self.plot.getAxis("bottom").setTicks([[(tick, period_title(_day(tick, period), period)) for tick in ticks]])
        self.plot.setRange(xRange=(first - 0.5, last + 0.5), yRange=(0, 1), padding=0.04)


def _place(first_day: date, period: Period) -> int:
    """Number the periods, so that one with no reads leaves a gap."""
    return first_day.year * 12 + first_day.month - 1 if period == "month" else (first_day - date.min).days // 7


def _day(place: int, period: Period) -> date:
    return date(place // 12, place % 12 + 1, 1) if period == "month" else date.min + timedelta(weeks=place)
