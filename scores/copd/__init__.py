"""Scores for the chance of undiagnosed COPD."""
