from hypothesis import given
from hypothesis import strategies as st

from facehil.ranking.page import write_ranking_page
from facehil.ranking.result import Candidate, Ranking
from facehil.results.rates import Estimate


def candidate(name, rank1, ms, flash_kb=10):
    costs = {"time_ms": ms, "flash_kb": flash_kb, "sram_kb": 8}
    return Candidate(
        name,
        "haar",
        Estimate(rank1, rank1 - 0.03, rank1 + 0.02),
        0.1,
        ms * 84000,
        flash_kb * 1024,
        8192,
        costs,
    )


def ranking(candidates, left_out=None, **limits):
    return Ranking(candidates, left_out or {}, limits, {"cycles_source": "modelled"}, "", [], [], [])


FIELD = [
    candidate("tiny", 0.80, 1),
    candidate("slow twin", 0.95, 10),
    candidate("fair", 0.95, 9, 128),
    candidate("large", 0.97, 5, 300),
    candidate("slow", 0.99, 40),
]


def test_the_answer_respects_every_limit_and_a_tie_goes_to_the_quicker():
    assert ranking(FIELD).best.name == "slow"
    assert ranking(FIELD, time_ms=10).best.name == "large"
    assert ranking(FIELD, time_ms=10, flash_kb=128).answer() == (
        "The most accurate within 10 ms and 128 kB of flash is fair, at 95.0% rank-1. "
        "Its 95% interval also holds slow twin."
    )
    assert ranking(FIELD, sram_kb=7.5).answer() == "No recogniser stays within 7.5 kB of SRAM."


@given(st.lists(st.tuples(st.sampled_from([0.5, 0.7, 0.9]), st.integers(1, 4)), min_size=1, max_size=8))
def test_the_front_is_exactly_what_nothing_beats(points):
    field = ranking([candidate(str(number), *point) for number, point in enumerate(points)])
    unbeaten = [p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)]
    assert sorted((e.rank1.value, e.costs["time_ms"]) for e in field.front("time_ms")) == sorted(unbeaten)


def test_the_page_has_three_plots_and_keeps_text_as_text(tmp_path):
    field = ranking([*FIELD, candidate("own.py:<b>$x$", 0.9, 2)], {"huge": "needs <9> MB"}, time_ms=10)
    write_ranking_page(field, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count('<svg class="plot"') == 3
    assert "modelled cycles" in page
    assert "needs &lt;9&gt; MB" in page
    assert "<b>$x$" not in page
