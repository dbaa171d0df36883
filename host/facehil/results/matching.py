"""Which accepted figure each figure of a run continues, and which accepted figures the run lacks."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath

from facehil.results.figure import HOST_ONLY, Context, Figure
from facehil.results.record import EndedTest, Record

Key = Callable[[Figure], Hashable]


def series_of(figure: Figure) -> Hashable:
    """Equal for a figure's accepted values on other images, boards, kernels and compilers."""
    place = (figure.source, figure.test) if figure.source else (figure.suite, figure.context.image)
    return figure.context.target, _data_set(figure.context), place, figure.name, figure.repeat


def same_image(old: Context, new: Context) -> bool:
    """Format 1 recorded no board, and only an image's file name."""
    return old.image == (new.image if old.board else PurePosixPath(new.image).name)


def comparable(old: Context, new: Context) -> bool:
    return old.target == new.target and _same_data(old, new)


class Matching:
    """`pairs` gives the accepted figure for the place of a new one in `run.figures`.

    With `all_gone`, any accepted test that the run did not end is taken to exist no longer.
    """

    def __init__(self, accepted: Iterable[Figure], run: Record, all_gone: bool = False) -> None:
        self.pairs: dict[int, Figure] = {}
        self._run, self._all_gone = run, all_gone
        self._ended = {(test.source, test.name): test for test in run.tests}
        self._accepted = list(accepted)
        self._left = _nearest_of_each_series(self._accepted, run.figures)

        def image(figure: Figure) -> tuple[str, str]:
            return PurePosixPath(figure.context.image).name, figure.context.board

        self._pair(lambda f: (f.source, f.test, f.context.image, f.context.board), lambda f: bool(f.source))
        # Format 1 knew no tests, and kept the last figure of a name.
        self._pair(lambda f: (f.suite, image(f)[0]), lambda f: not f.source, backwards=True)
        self._pair(lambda f: (f.source, f.test), lambda f: bool(f.source))
        self._pair(lambda f: f.suite, lambda f: not f.source, backwards=True)
        moved: Sequence[Key] = (
            lambda f: (f.test, image(f)),
            lambda f: (f.source, image(f)),
            lambda f: f.test,
            lambda f: f.source,
            image,
            lambda f: None,
        )
        for key in moved:
            self._pair(key, self._has_left_its_test)

    @property
    def missing(self) -> list[Figure]:
        """Those that this run should have measured."""
        # One that was measured on another image than the one accepted is not among them.
        measured = {*map(series_of, self._run.figures), *(figure.id for figure in self._run.figures)}
        left = (old for old in self._left if (series_of(old) if old.source else old.id) not in measured)
        return list(filter(self._is_due, left))

    def failed_before(self, figure: Figure) -> bool:
        """Whether a test's failure explains why this figure is missing."""
        statuses = {test.status for test in self._tests_of(figure)}
        return "fail" in statuses

    def _pair(self, key: Key, eligible: Callable[[Figure], bool], backwards: bool = False) -> None:
        waiting = defaultdict[Hashable, list[Figure]](list)
        for old in filter(eligible, self._left):
            waiting[old.name, key(old)].append(old)
        unpaired = [item for item in enumerate(self._run.figures) if item[0] not in self.pairs]
        for place, new in reversed(unpaired) if backwards else unpaired:
            queue = waiting[new.name, key(new)]
            if candidates := [old for old in queue if self._may_continue(old.context, new.context)]:
                self.pairs[place] = match = _with_the_nearest_name(candidates, new.test)
                waiting[new.name, key(new)] = [old for old in queue if old is not match]
        taken = set(map(id, self.pairs.values()))
        self._left = [figure for figure in self._left if id(figure) not in taken]

    def _may_continue(self, old: Context, new: Context) -> bool:
        """A figure of the host's own takes the context of whatever was booted before it, if anything."""
        if HOST_ONLY in (old, new):
            return old.target in (HOST_ONLY.target, self._run.scope.target)
        return comparable(old, new)

    def _tests_of(self, figure: Figure) -> list[EndedTest]:
        """The tests of the run that had to give this figure, if all of them ran."""
        if figure.test:
            return [test] if (test := self._ended.get((figure.source, figure.test))) else []
        if figure.source:
            return [test for test in self._run.tests if _is_within(test.source, figure.source)]
        sources = {test.source for test in self._run.tests if test.suite == figure.suite}
        tests = [self._ended.get((s, name)) for s in sources for name in self._run.scope.tests.get(s, ())]
        return list(filter(None, tests)) if all(tests) else []

    def _is_gone(self, figure: Figure) -> bool:
        if self._tests_of(figure):
            return False
        existing = self._run.scope.tests.get(figure.source or figure.suite)
        if existing is None:
            return self._all_gone
        return figure.test not in existing if figure.test else not existing

    def _has_left_its_test(self, figure: Figure) -> bool:
        tests = self._tests_of(figure)
        return self._is_gone(figure) or (
            bool(tests) and not any(test.status == "fail" or test.excused for test in tests)
        )

    def _is_due(self, figure: Figure) -> bool:
        scope, context = self._run.scope, figure.context
        if context.target not in (HOST_ONLY.target, scope.target):
            return False
        if self._is_gone(figure):
            in_scope = not figure.source or any(_is_within(figure.source, path) for path in scope.paths)
            return in_scope and figure.test not in self._possible_successors
        tests = self._tests_of(figure)
        if not tests or (any if figure.test or not figure.source else all)(test.excused for test in tests):
            return False
        with_data = [other for other in self._run.contexts if other.data not in ("", HOST_ONLY.data)]
        return (
            context.data in ("", HOST_ONLY.data)
            or any(_same_data(context, other) for other in with_data)
            # Unless the user's own data stands in for the usual, or the other way round.
            or not any(context.data_version or other.data_version for other in with_data)
        )

    @cached_property
    def _possible_successors(self) -> set[str]:
        """Tests of new suites that this run has not ended. A run of those will judge them."""
        old_sources = {figure.source for figure in self._accepted}
        return {
            name
            for source, names in self._run.scope.tests.items()
            for name in names
            if source not in old_sources and (source, name) not in self._ended
        }


def _nearest_of_each_series(accepted: Sequence[Figure], new: Sequence[Figure]) -> list[Figure]:
    by_name = defaultdict[str, list[Figure]](list)
    for figure in new:
        by_name[figure.name].append(figure)

    def nearness(old: Figure) -> tuple[object, ...]:
        was = old.context
        likenesses = (
            (
                (now.source, now.test) == (old.source, old.test),
                was.data_version == now.context.data_version,
                same_image(was, now.context),
                was.board == now.context.board,
                was.kernel == now.context.kernel,
                was.compiler == now.context.compiler,
                was.compiler.split()[:1] == now.context.compiler.split()[:1],
            )
            for now in by_name[old.name]
        )
        return max(likenesses, default=()), old.generation, was.compiler

    series = defaultdict[Hashable, list[Figure]](list)
    for figure in accepted:
        series[series_of(figure)].append(figure)
    return [max(values, key=nearness) if len(values) > 1 else values[0] for values in series.values()]


def _with_the_nearest_name(candidates: list[Figure], test: str) -> Figure:
    """Or the first, if no test's name is like this one."""
    names = {figure.test for figure in candidates}
    nearest = get_close_matches(test, names, n=1, cutoff=0.5) if len(names) > 1 else []
    return next(figure for figure in candidates if not nearest or figure.test == nearest[0])


def _data_set(context: Context) -> Hashable:
    return context.data, bool(context.data_version)


def _same_data(one: Context, other: Context) -> bool:
    """A folder with more photos is the same set, and so is a renamed one."""
    return _data_set(one) == _data_set(other) or one.data_version == other.data_version != ""


def _is_within(source: str, path: str) -> bool:
    return PurePosixPath(source).is_relative_to(path)
