"""Staged recordings with calls that were counted and not timed."""

from __future__ import annotations

from typing import Mapping

from .staged import BUDGET_COUNTED, BUDGET_UNPATCHED, CULLED_COUNTED, stage
from .tracer import Recording

# `tiny` and `gone` were timed at first, and `hot` never was.
MIXED = """
    thread 100 shop
      main 2us
        tiny 2us
        tiny 4us
        gone 1us
        serve 10us
          #tiny 100, hot 7, gone 3
        !linux:sched-out
        +10us
        #tiny 50
        +10us
        !linux:sched-in
      #hot 3
    thread 101 cashier
      +30us
      #tiny 1000
"""
CULLINGS = [("tiny", CULLED_COUNTED), ("hot", BUDGET_COUNTED), ("gone", BUDGET_COUNTED),
            ("gone", BUDGET_UNPATCHED)]

ONLY_COUNTS = """
    thread 100 shop
      #main 1, cook 20
      +1ms
      serve 1us
      #cook 5, serve 2
    thread 101 cashier
      #cook 100
"""


def stage_mixed(script: str = MIXED, name: str = "mixed.data",
                facts: Mapping[str, str] | None = None) -> Recording:
    return stage(script, name=name, facts=facts, cullings=CULLINGS)


def stage_only_counts(script: str = ONLY_COUNTS, name: str = "counts.data") -> Recording:
    return stage(script, name=name, facts={"only_counts": "1", "clock": "none"})
