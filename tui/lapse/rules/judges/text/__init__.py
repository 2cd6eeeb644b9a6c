"""The judge that needs no download. It grants `kept` only on good evidence, and says `unsure` in doubt."""

from lapse.rules.judges.text.judge import TextJudge

__all__ = ["TextJudge"]
