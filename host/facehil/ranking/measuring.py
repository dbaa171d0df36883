"""Evaluating each recogniser in turn, with one target and one detection a front end."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from facehil.chip import Chip, load_chip
from facehil.errors import FacehilError, FirmwareError
from facehil.evaluation import Evaluation, evaluate
from facehil.evaluation.matching import REFERENCE, AnyTarget, opened
from facehil.frontends.inputs.folders import list_folder
from facehil.frontends.loading import CachedReader
from facehil.ranking.result import COSTS, Candidate, Ranking
from facehil.recognisers import BUILT_IN, load_recogniser
from facehil.recognisers.build import Image, build_image


def rank(
    folder: Path | str,
    recognisers: Sequence[str] = (),
    *,
    limits: Mapping[str, float] | None = None,
    enrol: int | None = None,
    enrol_list: Path | str | None = None,
    detector: str | None = None,
    target: AnyTarget = "renode",
    baud: int | None = None,
    on_start: Callable[[str], object] = lambda name: None,
) -> Ranking:
    """Evaluate `recognisers`, or all built-in ones. `limits` may hold time_ms, flash_kb and sram_kb."""
    limits = limits or {}
    for key, limit in limits.items():
        if key not in COSTS or not 0 < limit < float("inf"):
            raise FacehilError(
                f"A limit is a positive number for one of {', '.join(COSTS)}, not {key} = {limit}."
            )
    list_folder(Path(folder))  # refuses a wrong path before an emulator starts
    methods = {name: load_recogniser(name) for name in recognisers or BUILT_IN}
    chip, read = load_chip(), CachedReader()
    candidates, evaluations, left_out, faulty = [], [], {}, []
    with opened(target, baud) as boot:
        for name in sorted(methods, key=lambda name: methods[name].detector):
            on_start(name)
            try:
                result = evaluate(
                    folder,
                    name,
                    enrol=enrol,
                    enrol_list=enrol_list,
                    detector=detector,
                    target=boot or REFERENCE,
                    open_set=False,
                    time_all="time_ms" in limits,  # a limit holds for every decision
                    read=read,
                )
                _check_rankable(result)
                image = result.image or build_image(methods[name], result.gallery)
            except FacehilError as error:
                left_out[name] = str(error)
                faulty += [name] * isinstance(error, FirmwareError)
                continue
            if "time_ms" in limits and result.run.cycles_worst is None:
                raise FacehilError(
                    f"The {result.run.target} target counts no cycles. Use renode for a limit on time."
                )
            candidates.append(Candidate.of(name, result, image, chip))
            evaluations.append(result)
    if not candidates:
        raise FacehilError("\n".join(dict.fromkeys(left_out.values())))

    first = evaluations[0]
    people, probes = max(len(e.gallery.people) for e in evaluations), max(e.probes for e in evaluations)
    setting = {
        "target": first.run.target,
        "kernel": image.kernel,
        "compiler": image.compiler,
        "chip": chip.name,
    }
    return Ranking(
        candidates,
        left_out,
        limits,
        {**setting, "cycles_source": first.run.cycles_source, "people": people, "probes": probes},
        f"{chip.name}, on {first.run}. People: {people:,}. Probes: {probes:,}.",
        list(_notes(evaluations, image, chip)),
        list(dict.fromkeys(line for e in evaluations for line in e.skipped.lines())),
        faulty,
    )


def _notes(evaluations: Sequence[Evaluation], image: Image, chip: Chip) -> Iterator[str]:
    if source := evaluations[0].run.cycles_source:
        clock_mhz = chip.clock_hz / 1e6
        yield f"Time is the worst decision's {source} cycles at {clock_mhz:g} MHz, without the link."
        if source == "modelled":
            yield chip.accuracy
        partly = (e for e in evaluations if e.run.frames_timed != e.outcomes.has_face.sum())
        for timed in dict.fromkeys(evaluation.timed_decisions for evaluation in partly):
            yield f"That is the worst of {timed}."
    yield f"Flash and SRAM are the whole image's, with the {image.kernel} kernel. A kB is 1,024 bytes."
    for gallery in (evaluation.gallery for evaluation in evaluations):
        if "network_digest" in gallery.arrays:
            yield f"The accuracy of {gallery.recogniser} includes the host's network, and its time does not."
        elif gallery.recogniser == "cascade":
            yield "cascade ran with no network."
    if copies := len(evaluations[0].skipped.copies):
        yield f"Copies of enrolled photos, which are no probes: {copies:,}."
    faceless = {e.detector: int((~e.outcomes.has_face).sum()) for e in evaluations}
    for detector, count in faceless.items():
        if count:
            yield f"Probes in which {detector} found no face, which count as misses: {count:,}."


def _check_rankable(result: Evaluation) -> None:
    if result.run.mismatches:
        raise FirmwareError(
            f"{result.run.mismatches:,} of the device's replies differ from the NumPy reference. "
            f"The first was {result.run.first_mismatch}."
        )
    if result.figures["rank1"] is None:
        raise FacehilError("No probe is of an enrolled person, so there is no accuracy to rank by.")
