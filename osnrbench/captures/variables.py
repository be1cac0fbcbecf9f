"""Which of a file's variables are the signal, from their names: I and Q, X and Y, or Ch1 to Ch4."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from osnrbench.captures.traces import Channel, Trace, traces_of
from osnrbench.errors import OsnrbenchError, unknown

Pairs = Sequence[tuple[str, str]]
QUADRATURES: Pairs = (("i", "q"), ("re", "im"), ("real", "imag"), ("real", "imaginary"), ("inphase", "quadrature"))
POLARISATIONS: Pairs = (("x", "y"), ("h", "v"), ("pol0", "pol1"), ("pol1", "pol2"))
CHANNEL_NUMBER = re.compile(r"(ch(an(nel)?)?|(?<![a-z])c)[\W_]?\d", re.IGNORECASE)

Signals = dict[str, list[Trace]]  # by name; one that is made of several variables is named as "I+Q"


def partners(names: Sequence[str], pairs: Pairs) -> Iterator[tuple[str, str]]:
    """Names that differ only as the halves of one of `pairs` do, in one place or in all."""
    by_key = {re.sub(r"[^\w+]|_", "", name.lower()): name for name in names}
    for key, name in by_key.items():
        changed = set()
        for one, other in pairs:
            changed |= {key[: found.start()] + other + key[found.end() :] for found in re.finditer(one, key)}
        for partner in sorted(changed & by_key.keys()):
            yield name, by_key[partner]


def without_channel(name: str) -> str:
    """A name without its channel's number or letters: what the channels of one capture share."""
    name = CHANNEL_NUMBER.sub("#", name)
    return re.sub(r"(?<![a-z])([xyhv][_-]?)?[iq](?![a-z])", "#", name, flags=re.IGNORECASE)


def _is_lone_real(channels: list[Channel]) -> bool:
    return len(channels) == 1 and not channels[0].is_complex


def _joined_quadratures(variables: Mapping[str, list[Channel]]) -> Signals:
    real = [name for name, channels in variables.items() if not channels[0].is_complex]
    signals = {}
    for i, q in partners(real, QUADRATURES):
        if list(map(len, variables[i])) == list(map(len, variables[q])):
            name = f"{i}+{q}"
            signals[name] = [Trace(name, pair) for pair in zip(variables[i], variables[q], strict=True)]
    return signals


def _joined_channels(variables: Mapping[str, list[Channel]]) -> Signals:
    """An oscilloscope's channels 1 to 4 are XI, XQ, YI and YQ."""
    groups = defaultdict(list)
    for name in sorted(variables):
        if CHANNEL_NUMBER.search(name) and _is_lone_real(variables[name]):
            groups[CHANNEL_NUMBER.sub("#", name)].append(name)
    return {"+".join(names): in_order(variables, names) for names in groups.values() if len(names) in (2, 4)}


def _joined_polarisations(signals: Signals) -> Signals:
    """The same signals, with each X and its Y as one."""
    # Of "XI+XQ", the first part tells the polarisation.
    single = {name.split("+")[0]: name for name, traces in signals.items() if len(traces) == 1}
    joined = dict(signals)
    for x, y in partners(list(single), POLARISATIONS):
        if single[x] in joined and single[y] in joined:
            joined[f"{single[x]}+{single[y]}"] = joined.pop(single[x]) + joined.pop(single[y])
    return joined


def in_order(variables: Mapping[str, list[Channel]], names: Sequence[str]) -> list[Trace]:
    """The traces of the named variables. Those with one real channel each pair up as I, Q, I, Q."""
    if not all(_is_lone_real(variables[name]) for name in names):
        parts = [traces_of(variables[name], name) for name in names]
        return [trace for part in parts for trace in part] if all(parts) else []
    traces = traces_of([variables[name][0] for name in names], None)
    return [replace(trace, variable="+".join(names[2 * k : 2 * k + 2])) for k, trace in enumerate(traces)]


def signals_in(variables: Mapping[str, list[Channel]]) -> Signals:
    """Everything that could be the signal, with each variable in the largest whole that it is part of."""
    variables = {name: channels for name, channels in variables.items() if channels}
    signals = _joined_quadratures(variables) or _joined_channels(variables)
    parts = {part for name in signals for part in name.split("+")}
    for name, channels in variables.items():
        if name not in parts and (traces := traces_of(channels, name)):
            signals[name] = traces
    return _joined_polarisations(signals)


def chosen(variables: Mapping[str, list[Channel]], variable: str) -> list[Trace]:
    """The traces that a user names: one variable, or several with commas or plus signs between them."""
    usable = [name for name, channels in variables.items() if channels]
    given = [variable] if variable in usable else re.split(r"[,+]", variable)
    names = [name if name in usable else name.strip().strip("/").replace("/", ".") for name in given]
    for name in names:
        if name not in usable:
            raise unknown("signal variable", name, usable)
    if len(names) == 1 and _is_lone_real(variables[names[0]]):
        return [Trace(names[0], tuple(variables[names[0]]))]
    if traces := in_order(variables, names):
        return traces
    raise OsnrbenchError(f"{variable} is neither complex nor I and Q in pairs; name both, as in --variable I,Q")
