"""Which of the files that a user lists are channels of one capture."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from osnrbench.captures import variables
from osnrbench.captures.reading import matching


def captures_among(paths: Sequence[Path], are_waveforms: bool) -> Iterator[list[Path]]:
    """The files of each capture, as far as their names tell.

    A pattern is one capture. So are two waveforms whose names differ only as X from Y.
    """
    partner: dict[str, str] = {}
    if are_waveforms:
        partner = dict(variables.partners([str(path) for path in paths], variables.POLARISATIONS))
        # A lone X or Y is a polarisation. Names that also have an I or a Q are sorted out by `channel_mates`.
        partner = {x: y for x, y in partner.items() if variables.without_channel(Path(x).stem) == Path(x).stem}
    taken = set(partner.values())
    for path in paths:
        if str(path) in partner:
            yield [*matching(path), *matching(Path(partner[str(path)]))]
        elif str(path) not in taken:
            yield matching(path)


def channel_mates(waiting: Sequence[list[Path]], are_all: bool) -> list[Path]:
    """The files that make a capture with the first of those `waiting`, which holds one real channel.

    They are those whose names differ only in the channel; or, if the user listed nothing else, all of them.
    """

    def shared(path: Path) -> tuple[Path, str]:
        return path.parent, variables.without_channel(path.stem)

    lone = [files[0] for files in waiting if len(files) == 1]
    namesakes = [path for path in lone if shared(path) == shared(waiting[0][0])]
    for mates in namesakes, lone if are_all and len(lone) == len(waiting) else []:
        if len(mates) in (2, 4):
            return mates
    return []
