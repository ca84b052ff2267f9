"""Which of some lines a model means by one that it has not copied exactly."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

_NAME = re.compile(r"[^\W\d]\w*")
_ENOUGH_WEIGHT = 0.3
_TELLING_SHARE = 1 / 3  # of the options; a name that more of them have does not single one out
_NEAR_COPY = 0.8


def nearest(text: str, options: Sequence[str], *, is_prose: bool = False) -> str | None:
    """The option that has all the text's names, or else enough telling ones. Of equals, the first.

    A name weighs the more, the fewer options have it. Numbers do not count: the text may have a new one.
    Nor do the words of prose that no option has.
    """
    if (text := text.strip()) in options:
        return text
    names, held = set(_NAME.findall(text)), [set(_NAME.findall(option)) for option in options]
    holders = Counter(name for own in held for name in own)
    names = names & set(holders) if is_prose else names

    def weight(of: set[str]) -> float:
        return math.fsum(math.log((len(options) + 1) / max(holders[name], 1)) for name in of)

    def rating(number: int) -> tuple[float, float]:
        likeness = SequenceMatcher(None, text, options[number]).ratio()
        return weight(names & held[number]), likeness if likeness > _NEAR_COPY else 0

    best = max(range(len(options)), key=rating)
    shared = names & held[best]
    telling = any(holders[name] <= max(_TELLING_SHARE * len(options), 1) for name in shared)
    is_enough = weight(shared) > _ENOUGH_WEIGHT * weight(names)
    is_meant = (shared == names and not is_prose) or (telling and is_enough)
    return options[best] if names and is_meant else None
