"""Measures Lapse against plain baselines, as ratios within one run."""
