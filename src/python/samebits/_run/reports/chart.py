"""Draws series over the steps of a run, as SVG.

Positions are percentages, so a chart takes the width of any screen and its labels keep their size.
"""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from .markup import element
from .series import Floats, Series, thinned

_LOGARITHMIC_RATIO = (
    10  # An axis is logarithmic if the largest value is this many times the smallest.
)
_LARGEST = 1e300  # Values are clipped to this, so that the distance of any two is finite.
_MARGIN = 0.06  # of an axis, above and below the values
_MAX_DOTS = 40  # A series of up to this many steps has a dot on each.


class StepAxis(NamedTuple):
    first: float
    last: float
    marked: int | None  # the step of the first difference

    def percent(self, steps: Floats | float) -> Floats:
        return np.asarray(100 * (steps - self.first) / (self.last - self.first))


def step_axis(first: int, last: int, marked: int | None) -> StepAxis:
    if marked is not None:
        first, last = min(first, marked), max(last, marked)
    # One step needs some width, also where its number is too large for a float to count on.
    return StepAxis(first, max(last, first + 1, first + abs(first) * 1e-9), marked)


def _round_numbers(low: float, high: float, most: int, least_spacing: float = 0) -> list[float]:
    """Returns the multiples of 1, 2 or 5 times a power of ten that divide the range."""
    wanted = max((high - low) / most, least_spacing)
    power = 10.0 ** math.floor(math.log10(wanted))
    spacing = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= wanted)
    return [i * spacing for i in range(math.ceil(low / spacing), math.floor(high / spacing) + 1)]


class _ValueAxis:
    def __init__(self, values: Floats, is_logarithmic: bool) -> None:
        lowest, highest = (float(values.min()), float(values.max())) if len(values) else (0, 0)
        is_wide = lowest > 0 and highest > _LOGARITHMIC_RATIO * lowest
        self.is_logarithmic = is_logarithmic or is_wide
        low, high = self._scaled(np.array([lowest, highest])).tolist()
        if self.is_logarithmic and high - low < 1:
            low, high = low - 0.5, high + 0.5
        margin = max(_MARGIN * (high - low), 1e-3 * abs(high))
        margin = margin if margin > 1 / _LARGEST else 1
        self.low, self.high = low - margin, high + margin

    def _scaled(self, values: Floats) -> Floats:
        clipped = np.clip(values, -_LARGEST, _LARGEST)
        return np.log10(clipped) if self.is_logarithmic else clipped

    def percent(self, values: Floats) -> Floats:
        return np.asarray(100 * (self.high - self._scaled(values)) / (self.high - self.low))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Returns the percentage and the label of each."""
        if not self.is_logarithmic:
            ticks = [(x, f"{x:g}") for x in _round_numbers(self.low, self.high, most)]
        elif 3 * (self.high - self.low) <= most:  # There is room for three in each power of ten.
            powers = range(math.floor(self.low), math.ceil(self.high))
            ticks = [(p + math.log10(f), _label(f, p)) for p in powers for f in (1, 2, 5)]
        else:
            exponents = _round_numbers(self.low, self.high, most, least_spacing=1)
            ticks = [(x, _label(1, round(x))) for x in exponents]
        low, high = self.low, self.high
        return [(100 * (high - x) / (high - low), label) for x, label in ticks if low <= x <= high]


def _label(factor: int, exponent: int) -> str:
    return f"{factor * 10.0**exponent:g}" if abs(exponent) < 4 else f"{factor}e{exponent}"


def _at(percent: Floats | float) -> str:
    return f"{percent:.2f}%"


def _steps_and_mark(axis: StepAxis, has_label: bool) -> tuple[list[Element], list[Element]]:
    """Returns what lies behind the curves, and what lies in front of them."""
    behind = [element("line", class_="axis", x1="0", x2="100%", y1="100%", y2="100%")]
    for step in _round_numbers(axis.first, axis.last, 5, least_spacing=1):
        x = _at(axis.percent(step))
        behind.append(element("text", f"{step:,.0f}", class_="step", x=x, y="100%", dy="18"))
    if axis.marked is None:
        return behind, []
    percent = float(axis.percent(axis.marked))
    x, side = _at(percent), "start" if percent < 25 else "end" if percent > 75 else "middle"
    behind.insert(0, element("rect", class_="after", x=x, width=_at(100 - percent), height="100%"))
    line = element("line", class_="mark", x1=x, x2=x, y1="-4", y2="100%")
    text = f"first difference: step {axis.marked:,}"
    label = element("text", text, class_="mark", x=x, y="-10", text_anchor=side)
    return behind, [line, label] if has_label else [line]


def _curve(series: Series, style: str, x_axis: StepAxis, y_axis: _ValueAxis) -> list[Element]:
    """A NaN or an infinity breaks the line, and gets a sign at the top."""
    steps, values = thinned(series, x_axis.first, x_axis.last, x_axis.marked)
    is_finite = np.isfinite(values)
    xs, ys = x_axis.percent(steps), y_axis.percent(np.where(is_finite, values, 1))
    follows, leads = np.append(False, is_finite[:-1]), np.append(is_finite[1:], False)
    commands, signs = [], []
    for i in np.flatnonzero(is_finite):
        commands.append(f"{'L' if follows[i] else 'M'}{xs[i]:.2f} {ys[i]:.2f}")
        if len(steps) <= _MAX_DOTS or steps[i] == x_axis.marked or not (follows[i] or leads[i]):
            radius = "5" if style == "a" else "2.5"
            signs.append(element("circle", class_=style, cx=_at(xs[i]), cy=_at(ys[i]), r=radius))
    # At most one sign stands in each 2% of the width.
    for index in np.unique(xs[~is_finite] // 2, return_index=True)[1]:
        x, y = _at(xs[~is_finite][index]), "11" if style == "a" else "23"
        signs.append(element("text", "\N{MULTIPLICATION SIGN}", class_=f"nan {style}", x=x, y=y))
    path = element("path", class_=style, d="".join(commands))
    return [element("svg", path, viewBox="0 0 100 100", preserveAspectRatio="none"), *signs]


def chart(
    curves: dict[str, Series], axis: StepAxis, title: str, is_distance: bool = False
) -> Element:
    """Draws each series in the style of its name. A distance gets a low, logarithmic chart."""
    values = np.concatenate([series.values for series in curves.values()])
    y_axis = _ValueAxis(values[np.isfinite(values)], is_logarithmic=is_distance)
    behind, in_front = _steps_and_mark(axis, has_label=not is_distance)
    for percent, label in y_axis.ticks(most=3 if is_distance else 7):
        y = _at(percent)
        behind.append(element("line", class_="grid", x1="0", x2="100%", y1=y, y2=y))
        behind.append(element("text", label, class_="value", x="-8", y=y, dy="4"))
    drawn = [part for style, s in curves.items() for part in _curve(s, style, axis, y_axis)]
    title += ", on a logarithmic scale" * y_axis.is_logarithmic
    picture = element("svg", *behind, *drawn, *in_front, role="img", aria_label=title)
    kind = "distance" if is_distance else "losses"
    return element("figure", element("figcaption", title), picture, class_=kind)


def timeline(spans: dict[str, tuple[int, int]], axis: StepAxis, title: str) -> Element:
    """Draws the first and the last step of each run, for runs that have no losses."""
    behind, in_front = _steps_and_mark(axis, has_label=True)
    for style, span in spans.items():
        (x1, x2), y = (_at(axis.percent(step)) for step in span), "33%" if style == "a" else "67%"
        behind.append(element("line", class_=style, x1=x1, x2=x2, y1=y, y2=y))
        behind.append(element("text", style.upper(), class_="value", x="-8", y=y, dy="4"))
    picture = element("svg", *behind, *in_front, role="img", aria_label=title)
    return element("figure", element("figcaption", title), picture, class_="timeline")
