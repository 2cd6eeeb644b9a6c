"""The judge that needs no model. It grants `kept` only on proof, and says `unsure` rather than guess."""

from lapse.rules.judges.text.judge import TextJudge

__all__ = ["TextJudge"]
