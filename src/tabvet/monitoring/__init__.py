"""Watching tables over time: history, its statistics, calibration and alerts."""
