"""Ranks documents by the words that they share with a query: BM25F at its customary constants. It does no I/O."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from checkrein_planner.routing.terms import terms

MAX_QUERY_CHARACTERS = 2000

_SATURATION, _LENGTH_PENALTY = 1.2, 0.75  # k1 and b


class Index:
    """A document is one text, or several fields, the most telling first.

    So that huge schemas drown nothing, each field's length is judged apart, against the median. And a term is as rare
    as in the first fields that hold it: "account" in one tool's name still counts where every tool has an account id.
    """

    def __init__(self, documents: Mapping[str, str | Sequence[str]]) -> None:
        self._names = list(documents)
        fields = [[document] if isinstance(document, str) else document for document in documents.values()]
        frequencies: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        rarities: dict[tuple[str, int], float] = {}
        for texts in zip(*fields, strict=True):
            cut = [terms(text) for text in texts]
            usual = median([len(found) for found in cut if found] or [1])
            for number, found in enumerate(cut):
                length = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(found) / usual
                for term, count in Counter(found).items():
                    frequencies[term][number] += count / length
            for term, holders in frequencies.items():
                rarity = math.log((len(cut) + 1) / (len(holders) + 0.5))
                for number in holders:
                    rarities.setdefault((term, number), rarity)
        self._postings = {
            term: [(number, rarities[term, number] * often / (often + _SATURATION)) for number, often in held.items()]
            for term, held in frequencies.items()
        }

    def scores(self, query: str) -> dict[str, float]:
        """For every document, in their order. One that shares no term with the query scores 0."""
        scores = [0.0] * len(self._names)
        for term in dict.fromkeys(terms(ends(query, MAX_QUERY_CHARACTERS))):
            for number, score in self._postings.get(term, ()):
                scores[number] += score
        return dict(zip(self._names, scores, strict=True))

    def best(self, query: str, count: int) -> list[str]:
        """Only documents that match, best first. Of equals, the earlier comes first."""
        return highest({name: score for name, score in self.scores(query).items() if score}, count)


def highest(scores: Mapping[str, float], count: int) -> list[str]:
    return heapq.nlargest(count, scores, key=scores.__getitem__)


def ends[Text: (bytes, str)](text: Text, max_length: int) -> Text:
    """The start and the end of a long text. A request stands before or after what is pasted with it."""
    return text if len(text) <= max_length else text[: max_length // 2] + text[-max_length // 2 :]
