"""Validation of the scores, and training of local models, on a site's own patients.

`saved_model` and `local_score` need only the core install. The rest needs the `research` extra.
"""
