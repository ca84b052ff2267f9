"""Finding a function by what its name means. A search finds only the words that the user happened to use."""

from collections import Counter
from collections.abc import Sequence

from tui.assist.guided.plan import Step
from tui.assist.guided.workbench import Workbench
from tui.code.places import Place, role_of

_FEW_NAMES, _MOST_NAMES = 15, 90
_NONE = "none of these"


async def pick(bench: Workbench, step: Step, found: Sequence[Place]) -> Place | None:
    """The function that the model picks by name in the likeliest file, unless `found` leads with it."""
    paths = Counter(place.path for place in found if role_of(place.path) == "code").most_common(1)
    if not (paths and (source := await bench.source(paths[0][0]))):
        return None
    by_name: dict[str, Place] = {}
    for function in (d for d in source.definitions if d.kind == "function"):
        code = source.code_of(Place(source.path, function.first, function.last))
        by_name.setdefault(function.name, source.place_at(code.first))
    if not _FEW_NAMES < len(by_name) <= _MOST_NAMES:
        return None
    ask = 'Which function is this about? Reply as {"function": "…"}.'
    prompt = bench.prompt(f"Functions in {source.path}: {' '.join(by_name)}", f"Request: {step.text}", ask)
    chosen = await bench.questions.choose("Reading the outline", prompt, "function", [*by_name, _NONE])
    place = by_name.get(chosen or "")
    return None if place and any(map(place.overlaps, found[:2])) else place
