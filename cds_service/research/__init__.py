"""Validation of the scores, and training of local models, on a site's own patients.

It needs the `research` extra. The models that it saves are read and run by `scores.local`.
"""
