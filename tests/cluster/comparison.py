"""Holds our answers against what the real controllers did, where another play may end otherwise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

PLAYS = 3


@dataclass(frozen=True)
class Row:
    """One workload in one play."""

    seed: int
    name: str
    # `proof` (a denial, `blocks` or `stranded`), `warning`, `unknown` or `clean`.
    answer: str
    hung: bool
    detail: str = ""

    def is_in_doubt(self) -> bool:
        return (self.answer, self.hung) in (("clean", True), ("warning", False))


@dataclass
class Comparison:
    first: list[Row]
    # Proofs that any play disproved.
    refuted: list[Row]
    # Clean, and hung, in every play.
    missed: list[Row]
    # Warned of, and finished, in every play.
    needless: list[Row]

    def count(self, answer: str, hung: bool | None = None) -> int:
        return sum(row.answer == answer and hung in (None, row.hung) for row in self.first)

    def assert_agreement(self, seeds: int) -> None:
        assert (self.refuted, self.missed) == ([], []), str(self)
        # Each sort of answer has to be common, or the agreement says little.
        assert min(self.count("proof"), self.count("warning", hung=True), self.count("clean")) >= seeds // 10, str(self)
        # Under one in ten, though a short run may have two by chance.
        assert len(self.needless) <= 2 or len(self.needless) < self.count("warning") / 10, str(self)

    def __str__(self) -> str:
        tally = Counter((row.answer, "hung" if row.hung else "finished") for row in self.first)
        lines = [f"first play: {sorted(tally.items())}"]
        for title, rows in (("refuted", self.refuted), ("missed", self.missed), ("needless", self.needless)):
            lines += [f"{title}: {len(rows)}", *(f"  {row.seed} {row.name}: {row.detail}" for row in rows)]
        return "\n".join(lines)


def compare(play: Callable[[Sequence[int]], list[Row]], seeds: Sequence[int], batch: int) -> Comparison:
    """Plays each seed, and plays it again while an answer and the ending disagree."""

    def play_all(wanted: Sequence[int]) -> list[Row]:
        return [row for start in range(0, len(wanted), batch) for row in play(wanted[start : start + batch])]

    first = play_all(seeds)
    every_row = list(first)
    in_doubt = [row for row in first if row.is_in_doubt()]
    for _ in range(PLAYS - 1):
        again = play_all(sorted({row.seed for row in in_doubt}))
        every_row += again
        repeated = {(row.seed, row.name, row.answer, row.hung) for row in again}
        in_doubt = [row for row in in_doubt if (row.seed, row.name, row.answer, row.hung) in repeated]
    return Comparison(
        first,
        refuted=[row for row in every_row if row.answer == "proof" and not row.hung],
        missed=[row for row in in_doubt if row.hung],
        needless=[row for row in in_doubt if not row.hung],
    )
