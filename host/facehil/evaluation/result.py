"""An evaluation's result, as figures, JSON and text."""

from dataclasses import dataclass
from functools import cached_property

from facehil.evaluation.matching import Provenance
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.skipped import SkippedFiles
from facehil.evaluation.sweeps import Sweep
from facehil.recognisers.build import Image
from facehil.recognisers.gallery import Gallery
from facehil.results.rates import Estimate

# The JSON key, the name and the meaning of each figure.
FIGURES = {
    "rank1": ("Rank-1", "the best match is the right person, before any threshold"),
    "eer": ("EER", "where false accepts equal false rejects, over every probe and person"),
    "auc": ("AUC", "the area under the ROC curve"),
    "precision": ("Precision", "of the names given, those that are right"),
    "recall": ("Recall", "of enrolled people's probes, those named and right"),
    "macro_f1": ("Macro-F1", "each person's F1, averaged"),
    "frr": ("FRR", "of enrolled people's probes, those left unknown"),
    "far": ("FAR", "of strangers' faces, those given a name"),
    "open_set_rate": ("Open-set rate", "named and right, at the threshold that gave that FAR"),
    "open_set_rate_at_1_percent": (
        "Open-set rate at 1%",
        "the same, where the curve accepts 1% of strangers",
    ),
}


@dataclass(frozen=True, repr=False)
class Evaluation:
    gallery: Gallery
    full_score: int
    detector: str
    enrolled: int  # faces
    outcomes: Outcomes
    half_enrolled: Outcomes | None  # the open-set trial of a split that has no strangers
    run: Provenance
    image: Image | None  # None on the reference
    skipped: SkippedFiles
    sweeps: list[Sweep]
    probe_labels: list[str]  # in the order of `outcomes`

    @cached_property
    def figures(self) -> dict[str, Estimate | None]:
        """By JSON key. A figure that these probes cannot give is None."""
        return self.outcomes.closed_set_figures() | (self.half_enrolled or self.outcomes).open_set_figures()

    @property
    def probes(self) -> int:
        return len(self.outcomes.truth)

    @property
    def timed_decisions(self) -> str:
        """In words, those that `cycles_worst` is the worst of."""
        timed, made = self.run.frames_timed or 0, int(self.outcomes.has_face.sum())
        return f"all {made:,} decisions" if timed == made else f"{timed:,} timed decisions of {made:,}"

    @property
    def not_enrolled(self) -> list[str]:
        """People none of whose enrolment files gave a face."""
        return list(self.outcomes.people[len(self.gallery.people) :])

    def as_json(self) -> dict[str, object]:
        return {
            "recogniser": self.gallery.recogniser,
            "detector": self.detector,
            **vars(self.run),
            "people": len(self.gallery.people),
            "enrolled": self.enrolled,
            "patterns": self.gallery.pattern_count,
            "threshold": self.gallery.threshold,
            "probes": self.probes,
            "stranger_probes": int((~self.outcomes.known).sum()),
            "faceless_probes": int((~self.outcomes.has_face).sum()),
            **{key: figure and figure.value for key, figure in self.figures.items()},
            "intervals": {key: figure and [figure.low, figure.high] for key, figure in self.figures.items()},
            "open_set_from_half": self.half_enrolled is not None,
            "not_enrolled": self.not_enrolled,
            **self.skipped.as_json(),
            "sweeps": {
                sweep.name: [
                    {"level": p.level, "probes": p.probes, "rank1": p.rank1.value, "recall": p.recall.value}
                    for p in sweep.points
                ]
                for sweep in self.sweeps
            },
        }

    def summary(self) -> str:
        return (
            f"{self.gallery.recogniser} with the {self.detector} front end, on {self.run}. "
            f"People: {len(self.gallery.people):,}. Faces enrolled: {self.enrolled:,}. "
            f"Probes: {self.probes:,}."
        )

    def notes(self) -> list[str]:
        """What a reader must know to read the figures rightly."""
        notes = []
        if faceless := (~self.outcomes.has_face).sum():
            notes.append(
                f"Probes with no face found: {faceless:,}. They count as misses and as rejected, "
                "and have no scores for EER and AUC."
            )
        if faceless > self.probes / 4:
            notes.append("If the pictures are cut to the face already, use --cropped.")
        if copies := len(self.skipped.copies):
            notes.append(f"Copies of enrolled photos, which are no probes: {copies:,}.")
        if self.not_enrolled:
            notes.append(
                f"People with no face to enrol: {len(self.not_enrolled):,}. Their probes are misses."
            )
        if self.half_enrolled:
            notes.append(
                "The split has no strangers, so FAR and the open-set rates come from a second gallery "
                "of every other person, on the NumPy reference."
            )
        return notes

    def as_text(self) -> str:
        lines = [self.summary(), "", f"{'':20}{'':>7}  95% interval"]
        for key, (name, meaning) in FIGURES.items():
            if figure := self.figures[key]:
                lines.append(
                    f"{name:20}{figure.value:7.1%}  {figure.low:6.1%} to {figure.high:6.1%}  {meaning}"
                )
        for sweep in self.sweeps:
            points = ", ".join(f"{point.level:g}: {point.rank1.value:.0%}" for point in sweep.points)
            lines += [""] * (sweep is self.sweeps[0]) + [f"{sweep.title} ({sweep.unit}), rank-1 at {points}"]
        lines.append("")
        if self.run.kernel:
            lines.append(f"Replies that differ from the NumPy reference: {self.run.mismatches:,}")
        if self.run.cycles_worst is not None:
            lines.append(
                f"Worst of {self.timed_decisions}: {self.run.cycles_worst:,} "
                f"{self.run.cycles_source} cycles, on {self.run.worst_probe}"
            )
        return "\n".join([*lines, *self.notes()]).rstrip()
